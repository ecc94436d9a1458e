"""The studies behind docs/results/questions.md."""
