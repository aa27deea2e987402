"""The native backend: one interpreter for every model, so that it compiles only once.

`assemble` encodes a tape and `verify` checks the code. `machine` and `training` run it through
`kernels`, which are `tiles` and `steps` around the `interpreter`. This folder alone needs Numba.
"""
