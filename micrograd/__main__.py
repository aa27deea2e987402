"""`micrograd` runs the demo. Its other commands are `micrograd check` and `micrograd lessons`."""

import io
import sys
from importlib import import_module

# Each loads only when asked for, since checking needs no NumPy.
COMMANDS = {"check": "micrograd.marking.check", "lessons": "micrograd.lessons"}


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows would redirect in a legacy code page
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    if arguments and arguments[0] in COMMANDS:
        return int(import_module(COMMANDS[arguments[0]]).main(arguments[1:]))
    import_module("micrograd.demo").main(arguments)
    return 0


if __name__ == "__main__":
    sys.exit(main())
