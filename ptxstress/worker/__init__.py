"""Child processes that run all native code, so that a crash or a hang is just another result."""
