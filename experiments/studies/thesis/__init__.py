"""Chapters 5 and 6 of Twelker (2017), at a size that suits two CPU cores."""
