"""Fits and validates rules, for one person or many. Nothing here imports JAX."""
