"""Code that runs inside the user's own Python program.

That Python may be another than ours, and older. So everything here works on Python 3.8, uses only
the standard library, and imports its neighbours by relative names: `hook/sitecustomize.py` loads
this package by its path. It also imports little until a JIT does, since every Python that the
program starts pays for it.
"""
