"""Telling whose work an item of an export is, from the names that Moodle and Canvas give."""

import re
from statistics import median
from typing import NamedTuple

LAYOUTS = ("moodle", "canvas", "files")
# Moodle's "Default group" has no id.
MOODLE = re.compile(r"((?P<name>.+?)(?:_(?P<id>\d+))?)_assignsubmission_[a-z\d]+_?(?P<file>.*)")
UPLOAD = r"_(?:(?P<number>\d+)_(?P<file>.+)|(?:text|link)\.html)"
ANONYMOUS = re.compile(r"((?P<name>)(?:LATE_)?anon_(?P<id>[A-Za-z\d]{5}))" + UPLOAD)
CANVAS = re.compile(r"((?P<name>.*?)_(?:LATE_)?(?P<id>\d+))" + UPLOAD)
GROUP = re.compile(r"((?P<name>.*?_\d+)_(?P<id>\d+))" + UPLOAD)
SENT_AGAIN = re.compile(r"(-\d+|-[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12})+(?=\.py$)")


class Student(NamedTuple):
    submission: str
    name: str = ""
    id: str = ""


def read_names(names: list[str], layout: str) -> dict[str, tuple[Student, str, str]]:
    """For each name that fits the layout: whose it is, its own name, and Canvas's number for it."""
    found = {x: MOODLE.fullmatch(x) for x in names} if layout == "moodle" else {}
    return {
        name: (Student(x[1], x["name"], x["id"] or ""), x["file"], x.groupdict().get("number", ""))
        for name, x in (_canvas(names) if layout == "canvas" else found).items()
        if x
    }


def choose_layout(names: list[str]) -> str:
    """If in doubt it is "files", which merges nothing.

    Students' own names, such as hw_1_20231234_ada.py, can look like Canvas's. But Canvas gives each
    file a number of its own, and each student an id, and few students have the same name.
    """
    if read_names(names, "moodle"):
        return "moodle"
    readings = read_names(names, "canvas").values()
    numbers = [number for *_, number in readings if number]
    students = {student for student, *_ in readings}
    is_canvas = (
        len(readings) > len(names) / 2
        and len(set(numbers)) == len(numbers)
        and len({x.id for x in students if len(x.id) > 1}) == len(students)
        and (len(students) > 1 or len(names) == 1 or all(map(ANONYMOUS.fullmatch, names)))
        and len({x.name or x.id for x in students}) > len(students) / 2
    )
    return "canvas" if is_canvas else "files"


def _canvas(names: list[str]) -> dict[str, re.Match[str]]:
    """Compares all names, as a_1_22_333_b.py may be group a_1's b.py or student a's 333_b.py."""
    plain = {x: found for x in names if (found := ANONYMOUS.fullmatch(x) or CANVAS.fullmatch(x))}
    groups = {x: found for x in plain if plain[x]["name"] and (found := GROUP.fullmatch(x))}
    numbers = [int(plain[x]["number"]) for x in plain if plain[x]["number"] and x not in groups]
    stems = [stem for stem, _ in {plain[x].group("name", "id") for x in groups}]
    for name, group in groups.items():
        is_a_group = int(plain[name]["id"]) < 100 or stems.count(plain[name]["name"]) > 1
        if numbers and group["number"]:  # one assignment's files have numbers close together
            gaps = [abs(int(x["number"]) - median(numbers)) for x in (group, plain[name])]
            is_a_group = gaps[0] < gaps[1]
        if is_a_group or not group["number"]:
            plain[name] = group
    return plain
