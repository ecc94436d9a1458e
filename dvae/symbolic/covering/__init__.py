"""Searches for normal rules that cover labelled examples, on plain arrays."""
