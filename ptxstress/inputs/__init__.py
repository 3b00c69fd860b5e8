"""Finding and reading the files that users give, and the built-in probes."""
