"""Measures ptxstress beside its limits and its peers. Run it with ``make benchmark``."""
