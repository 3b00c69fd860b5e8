"""Tests a whole program as the compiler. One run of the program counts as one batch of compiles."""
