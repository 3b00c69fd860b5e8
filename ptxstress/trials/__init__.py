"""Experiments and what is made of them: baselines, modes, controls, findings and bundles."""
