"""The whole flow as a few calls, one module a stage."""
