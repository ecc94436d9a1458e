"""The studies of docs/results/photographs.md."""
