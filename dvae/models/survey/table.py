"""The survey's part of the table of models."""

MODELS: dict[str, str] = {}
