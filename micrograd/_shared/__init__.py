"""Private plumbing that the tools share. ops.py and engine.py need none of it."""
