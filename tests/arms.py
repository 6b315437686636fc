"""Arms for the tests of running and judging."""

import json

from evh.project.project import Project

AXIS = '[[axis]]\nmeasure = "correct"\n'
COUNTING = """
    def run(item, config):
        with open("calls.log", "a") as log:
            log.write(item.id + "\\n")
        return config.get("says", "yes")
"""


def chat_arm(box, server, items=4, more="", model="m"):
    box.goal(items, f'{AXIS}[arms.a]\nmodel = "{model}"\nbase_url = "{server.url}"\n{more}')


def python_arm(box, source=COUNTING, items=4, more=""):
    box.write("adapters/a.py", source)
    box.goal(items, f'{AXIS}[arms.a]\nadapter = "adapters/a.py"\n{more}')


def calls(box):
    """The items that the counting adapter was asked for since this was last called."""
    log = box.root / "calls.log"
    made = log.read_text().split() if log.exists() else []
    log.unlink(missing_ok=True)
    return made


def rows(box, kind="outputs", arm="a"):
    """The blob rows, by item, of the record that an arm is read from."""
    (found,) = [each for each in box.view()["arms"] if each["arm"] == arm]
    entry = (
        Project.open(box.root)
        .store.ledger("g")
        .by_id[found["run" if kind == "outputs" else "record"]]
    )
    lines = b"".join(entry.blobs(kind)).splitlines()
    return {row["id"]: row for row in map(json.loads, lines)}


def record(box, path):
    return json.loads((box.root / path).read_text())
