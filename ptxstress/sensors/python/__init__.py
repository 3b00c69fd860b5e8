"""Watches Python's own state: globals, attributes, closure cells, containers and the environment.

It runs inside the native agent, and logs to the same log. So one schedule may preempt in Python's
code and in native code, and a lock of either kind is seen to guard state of both.

The agent's trace function stops at each instruction. A table from ``bytecode`` tells it where the
operands lie in the frame, and it logs the reads of shared objects itself. An instruction that may
write goes to ``sensor``, which compares the object before and after. No bytecode is changed.

A thread is only preempted at a *switch point*, where the interpreter could really switch. With the
GIL that is the start of a function, a jump backwards, and the end of a call of native code. Without
it, every instruction is one.
"""
