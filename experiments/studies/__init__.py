"""Measurements that the docs quote, each behind one command."""
