"""Checks of PTX text: one file for each validator, and a registry that names them."""
