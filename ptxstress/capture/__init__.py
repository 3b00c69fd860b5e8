"""Saving the IR that a Numba program compiles; `session.capture` is the way in."""
