"""A whole program as the compiler under test: its runs stand in for a worker's batches."""
