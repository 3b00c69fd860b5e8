"""Code that runs inside the user's own Python program.

That Python may be older than ours. So everything here works on Python 3.8 and uses only the
standard library. It uses relative imports, because `hook/sitecustomize.py` loads this package by
its path. It also imports little until a JIT is imported, since every Python that the program starts
pays for it.
"""
