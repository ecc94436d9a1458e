"""Readable preference rules from unlabelled images and a few choices."""
