"""The run folder: its config, lock and metrics."""
