"""The machinery that watches and steers the threads of a compile. Only for Linux on x86-64."""
