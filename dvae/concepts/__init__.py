"""The concept stage: from a model's features to scores, cuts, names and the item table."""
