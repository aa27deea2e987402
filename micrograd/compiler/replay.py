"""The old name of `executable`, until its users have moved."""

from micrograd.compiler.executable import NUMBERS_AT_A_TIME, uniforms
from micrograd.compiler.executable import Executable as Replay

__all__ = ["NUMBERS_AT_A_TIME", "Replay", "uniforms"]
