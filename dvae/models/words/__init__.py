"""A vision-language encoder, whose features can be asked about in words."""
