"""The choosing page, and which pair to ask next."""
