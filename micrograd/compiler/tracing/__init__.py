"""Stage 1: run the user's code on one example, and write its operations on a tape.

`tracer` does the writing, and refuses any look at a number. `verified` checks the tape against
eager mode, and `cache` keeps it until the Python state around the code changes.
"""
