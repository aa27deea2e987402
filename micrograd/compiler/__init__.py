"""Traces scalar code once and replays it natively. One stage to a file, in this order:

trace (with guards) -> fuse -> backward -> schedule -> assemble -> native/

`lower` runs the middle stages; `function` (jit) and `runners` (for fit and predict) drive the
result. The compiler knows Values and operations, never layers.
"""
