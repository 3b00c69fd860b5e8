"""Watches files: what compiles and their child processes open, read, write, rename, list and lock.

Each path is a location, whose value is a fingerprint of the file. Each folder's listing is a
location too. The keeper of the worker's view describes each system call in those terms
(``operations``), and the agent logs it with the accesses to memory (``../native/agent/files.c``). A
thread, or the child process that it waits for, can be preempted at any such call.
"""
