"""Spreads jobs over a Dask cluster."""
