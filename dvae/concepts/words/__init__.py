"""Concepts in words: a vocabulary, and how its phrases become scores that are true to them."""
