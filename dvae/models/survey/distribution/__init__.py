"""Models that assume how each factor is distributed (section 2.1)."""
