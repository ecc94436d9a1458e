"""One self-contained HTML page about rules, a run, or both."""
