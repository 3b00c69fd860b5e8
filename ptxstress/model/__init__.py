"""Settings and results, as plain frozen dataclasses."""
