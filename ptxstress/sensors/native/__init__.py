"""The sensor for native memory. ``agent/agent.h`` says how it works. Only for Linux on x86-64."""
