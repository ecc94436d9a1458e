"""Concepts from the features of a pretrained encoder, or from a user's own embeddings."""
