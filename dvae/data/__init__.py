"""Images in, uint8 arrays out: generated sets and users' own files."""
