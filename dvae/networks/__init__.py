"""Encoders and decoders, as Flax modules that know nothing of priors or bounds."""
