"""One absl script a command: flags in, library call, print."""
