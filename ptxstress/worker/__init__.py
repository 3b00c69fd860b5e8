"""Child processes, in which all native code runs, so that its crashes and hangs are results."""
