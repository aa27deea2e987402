"""`micrograd` runs the demo. Its other commands are `micrograd check` and `micrograd lessons`."""

import io
import sys


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows would redirect in a legacy code page
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    if arguments[:1] == ["check"]:  # each loads only when asked for: checking needs no NumPy
        from micrograd.marking import check

        return check.main(arguments[1:])
    if arguments[:1] == ["lessons"]:
        from micrograd import lessons

        return lessons.main(arguments[1:])
    from micrograd import demo

    demo.main(arguments)
    return 0


if __name__ == "__main__":
    sys.exit(main())
