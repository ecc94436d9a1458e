"""Constraints on factors: read from a table, or given by a simulated oracle."""
