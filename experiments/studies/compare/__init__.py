"""The comparison that the survey finds missing: all models, and all forms of supervision."""
