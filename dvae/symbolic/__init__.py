"""Rule learning on clingo. Nothing here imports JAX."""
