"""Saving the kernels that a program compiles; `session.capture` is the way in."""
