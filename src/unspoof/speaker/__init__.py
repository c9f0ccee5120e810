"""Speaker verification, and the decision that joins it to a countermeasure."""
