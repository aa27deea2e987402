"""Traces scalar code once and replays it natively. One stage to a file, in this order:

trace (with guards) -> fuse -> backward -> schedule -> assemble -> native/

`lower` runs the middle stages. `evaluator` runs a tape, `learner` trains on one, and `function`
is `jit`. The compiler knows Values and operations, never layers.
"""
