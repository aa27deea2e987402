"""The errors that micrograd adds to Python's own."""


class DivergenceError(FloatingPointError):
    """Training left the finite numbers."""


class TraceError(RuntimeError):
    """The code cannot be compiled as it is written."""
