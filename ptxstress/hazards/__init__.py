"""Hazards: risky ways to use a compiler, such as a shared context, and their trials."""
