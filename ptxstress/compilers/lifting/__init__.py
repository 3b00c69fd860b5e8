"""Switches a lock of the user's own off, in this process only."""
