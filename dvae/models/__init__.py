"""One file a model, and the table of models."""
