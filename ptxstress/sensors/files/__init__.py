"""Watches files: what compiles and their child processes open, read, write, rename, list and lock.

Each path is a location, whose value is a fingerprint of what lies there. So is the listing of each
folder. The keeper of the worker's view describes each system call in those terms (``operations``),
and the agent puts it into the same log as memory (``../native/agent/files.c``). Every such call is
a place at which a thread, or the child process that it waits for, can be set aside.
"""
