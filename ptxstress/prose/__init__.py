"""Puts a conclusion and its evidence into words: the advice, the doubts and what was measured."""
