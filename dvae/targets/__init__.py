"""What an outcome means: one file each for choices, ratings and classes."""
