"""Ways to shrink a module of IR, and a quick check that a candidate still compiles."""
