"""Saves the kernels that a program compiles. The entry point is `session.capture`."""
