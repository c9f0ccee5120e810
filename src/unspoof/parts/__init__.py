"""What front ends, classifiers and channels share: settings, names and hashes of their code."""
