"""Work built on trained systems: evaluation, comparisons, audits and simulated corpora."""
