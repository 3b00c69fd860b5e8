"""Names the globals that compiles share, and forces thread switches at them (Linux, x86-64)."""
