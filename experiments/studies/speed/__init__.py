"""Training speed, beside plain JAX and PyTorch."""
