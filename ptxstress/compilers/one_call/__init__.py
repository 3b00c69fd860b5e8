"""Makes all the native calls of a compile in one call from Python.

Each call through ctypes gives up the GIL and must win it back. With ten calls a compile, threads
spend their time queueing, and look slower than they would in the user's C++. So a back end writes
its calls down once, as a script (``script.py``), and a few hundred bytes of machine code
(``interpreter.ll``) run that script for each compile.
"""
