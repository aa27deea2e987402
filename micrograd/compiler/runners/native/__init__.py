"""The machine that runs a tape. It is the same for every model, so it compiles only once."""

try:
    import numba  # noqa: F401
except ImportError as error:
    raise ImportError(
        'Compiling needs Numba. In your copy of micrograd-lab run: pip install ".[fast]" '
        "(or: pip install numba). Everything else works without it."
    ) from error
