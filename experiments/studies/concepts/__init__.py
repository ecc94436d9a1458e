"""Which model finds the best concepts in which images."""
