"""The calls that join the stages: each takes paths and options, as a command does."""
