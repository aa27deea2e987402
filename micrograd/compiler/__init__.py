"""Traces scalar code once and replays it fast. The folders are its stages, in this order:

tracing/ writes a tape, passes/ rewrites it, and runners/ runs it over rows of numbers.

The compiler knows Values and operations, never layers.
"""
