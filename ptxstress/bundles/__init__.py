"""Writes and reads bundles, the folders that record a finding, and repeats their trials."""
