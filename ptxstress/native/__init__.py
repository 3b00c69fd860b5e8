"""Looks at native code from outside: names for its addresses, and the stacks of its threads."""
