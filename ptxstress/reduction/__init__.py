"""Cuts that make a module of IR smaller, and a quick screen for the candidates."""
