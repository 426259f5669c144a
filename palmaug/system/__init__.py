"""Files, locks, memory and compiling: all that differs by operating system."""
