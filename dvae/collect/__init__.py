"""A study that can be sent out: a page for participants, and another for its owner."""
