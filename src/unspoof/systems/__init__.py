"""Features joined to classifiers: training, fusion, the model file and verdicts."""
