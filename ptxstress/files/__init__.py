"""Gives the user's compiler a private *view* of the file system, so that caches start cold.

In a view, every file reads as the user had it, and every change goes to a temporary folder. The
changes can be thrown away between trials, and the user's own files are never written.

Mount namespaces could do this, but most containers and CI runners deny them. So a seccomp filter
stops each system call that takes a path (``calls``), and the process that traces it with ptrace
points the call at the right file (``redirect`` and ``overlay``). That holds for child processes and
static programs too. If the tracer dies, such calls fail.
"""
