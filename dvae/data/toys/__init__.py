"""The small built-in sets of Ridgeway's survey (2016)."""
