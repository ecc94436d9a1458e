"""Metrics, folds and baselines."""
