"""The native backend: one interpreter for every model, so that it compiles only once.

`assemble` encodes a tape and checks the code. `machine` runs it through `kernels`, which are loops
around the `interpreter` and its `instructions`. This folder alone needs Numba.
"""
