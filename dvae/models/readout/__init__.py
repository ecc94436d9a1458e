"""Second stages: concepts read off the features of another model by linear maps."""
