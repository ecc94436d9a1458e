"""Searches for weak constraints that order items, on plain arrays."""
