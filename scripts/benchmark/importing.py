"""Importing a table of 500,000 rows, and reading the goal that it makes."""

import random

import projects
from builds import BUILDS, EVH, RELEASE
from table import Row, against_release, at_most
from timing import settle, side_by_side, usage
from views import in_each

ARMS, ITEMS = 20, 25_000


def long_table(scratch):
    folders = {build: scratch / build.name for build in BUILDS}
    table = projects.write_rows(scratch / "table.jsonl", rows(400))
    used = {build: _imported(build, folder, table) for build, folder in folders.items()}
    seconds = {build: each.seconds for build, each in used.items()}
    yield against_release("`import`, 20 arms by 25,000 items, 400-character outputs", seconds)

    peak, released = used[EVH].megabytes, used[RELEASE].megabytes
    percent = 100 * peak / released
    result = f"{percent:.0f}% of it", at_most(percent, 40, "%")
    yield Row("its peak memory", f"{peak:.0f} MB", f"{released:,.0f} MB", "the release", *result)

    longer = _imported(EVH, scratch / "longer", projects.write_rows(table, rows(1600))).megabytes
    result = f"{longer / peak:.2f} times as much", at_most(longer / peak, 1.1)
    yield Row("that, with 1,600-character outputs", f"{longer:.0f} MB", "", "the above", *result)

    settle()
    seconds = side_by_side(in_each(folders, "goals"), 3)
    yield against_release("`goals` on those 20 arms by 25,000 items", seconds, 3)


def _imported(build, folder, table):
    projects.empty(build, folder)
    flags = ["--goal", "bench", "--arm-field", "arm", "--score", "solved"]
    return usage(build.command(folder, "import", table, *flags))


def rows(length):
    """No two outputs are the same."""
    chance = random.Random(0)
    for arm in range(ARMS):
        for item in range(ITEMS):
            yield {
                "arm": f"arm-{arm}",
                "id": f"item-{item:07}",
                "input": projects.prose(item, 250),
                "output": f"{arm} {item} {projects.prose(chance.getrandbits(20), length)}"[:length],
                "solved": chance.random() < 0.5 + arm / 100,
            }
