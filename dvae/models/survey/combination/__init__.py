"""Models that assume how factors combine into an image (section 2.3)."""
