"""Stage 1: run the user's code on one example, and write its operations on a tape.

`tracer` does the writing, while `guards` refuse any look at a number. `state` notices when the
Python state around the code changes. `verified` puts these together, and `cache` keeps the result.
"""
