"""Whenever a writing command is cut off, the store is sound, and the same command finishes."""

import errno
import os
import random
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from sandbox import Sandbox, codes, right
from stories import LENIENT, PRIVATE, two_arms, use_format

from evh.project.project import Project
from evh.records.runs import Scored

TABLE = [
    {"id": f"i{n}", "input": f"q{n}", "expected": "yes", "pass": p, "output": "yes", "ok": n % 2}
    for n in range(3)
    for p in (1, 2)
]
ADAPTER = "def run(item, config):\n    return 'yes'\n"


def rescorable(box):
    two_arms(box).evh("round-open", "--adopt")
    box.write("scorers/g.py", LENIENT)


def with_a_closed_round(box):
    rescorable(box)
    box.evh("round-close", "--conclusion", "Done")


def with_a_table(box):
    box.write_rows("t.jsonl", TABLE)
    box.write("s.py", LENIENT)


def with_an_adapter(box):
    box.goal(items=3, settings='[arms.a]\nadapter = "a.py"\n[[axis]]\nmeasure = "correct"\n')
    box.write("a.py", ADAPTER)


def with_a_run(box):
    with_an_adapter(box)
    box.evh("run")


def set_aside(box):
    rescorable(box)
    box.evh("rescore", "--out", "data/runs-trial")


def diverged(box):
    two_arms(box).commit()
    for arm in "ab":
        box.git("checkout", "-q", "-b", arm, "main")
        box.evh("promote", "--arm", arm, "--commit")
    box.git("merge", "-q", "--no-edit", "a")
    return box.json("validate")["notes"][0]["fix"].split()[-1]


def purgeable(box):
    rescorable(box)
    box.evh("rescore")
    return box.view()["arms"][0]["run"]


def with_labels(box):
    two_arms(box).write_rows("labels.jsonl", [{"id": f"i{n}", "label": n < 5} for n in range(10)])


def with_a_judge(box):
    box.goal(
        items=2,
        scorer="def score(item, output, judge):\n    return {'correct': len(judge(item.id))}",
    )
    box.write("j.py", "def judge(prompt):\n    return prompt")
    box.edit("data/goals/g.toml", "[[axis]]", '[judge]\nfunction = "j.py"\n[[axis]]')
    box.answer("a", ["yes", "no"])


COMMANDS = {
    "init": (lambda box: None, "init"),
    "import": (
        with_a_table,
        "import t.jsonl --goal n --repeat-field pass --score ok --scorer s.py",
    ),
    "run": (with_an_adapter, "run --repeats 2"),
    "replay": (with_a_run, "replay --arm a"),
    "rescore": (rescorable, "rescore --round r1 --why Case"),
    "round-open": (with_a_closed_round, "round-open --from r1 --scoring Case"),
    "round-close": (rescorable, "round-close --conclusion Done"),
    "promote": (two_arms, "promote --arm a"),
    "retire": (two_arms, "retire --arm a --why Done"),
    "purge": (purgeable, "retire --run {} --purge"),
    "forget": (two_arms, "forget --item i1"),
    "move-text": (two_arms, "validate --fix"),
    "resolve": (diverged, "resolve --keep {}"),
    "place": (set_aside, "place data/runs-trial"),
    "judge": (with_a_judge, "judge"),
    "calibrate": (with_labels, "calibrate --measure correct --labels labels.jsonl --arm a"),
}
# A step that is whole when the command dies is not taken twice: the second try says so.
DONE_ALREADY = {"round-open": "round-open", "round-close": "no-open-round"}
UNFINISHED = {"forget": {"unerased"}}


def outcome(box):
    """What the store says, less the ids and times that differ between two tries."""
    views = [
        [
            (arm["arm"], arm["scorer"], arm["passes"], arm["measures"][view["decides"]])
            for arm in view["arms"]
        ]
        for view in box.json("goals")["goals"]
    ]
    return (
        views,
        texts(box),
        [event["kind"] for event in box.json("log")["events"]],
        sorted(box.files("*/*.py")),
    )


def texts(box):
    """Every input, output and reply, read through the records that hold them."""
    store = Project.open(box.root).store
    entries = (each for goal in store.goal_names() for each in store.ledger(goal).of(Scored))
    return {
        (entry.record.arm, row["id"], field, row.get(field))
        for entry in entries
        for kind, field in (("inputs", "input"), ("outputs", "output"), ("replies", "reply"))
        for row in entry.rows(kind, dict)
    }


def copy_of(box, name):
    return Sandbox(Path(shutil.copytree(box.root, box.root.with_name(name))))


WRITE_BLOBS = ("import", "run", "replay", "rescore", "round-open", "purge", "place", "judge")
WRITE_BLOBS += ("forget",)
# The format of what is stored already, and that of the command under test.
CASES = [(name, 1, 1) for name in COMMANDS if name != "move-text"]
CASES += [(name, 2, 2) for name in WRITE_BLOBS]
CASES += [(name, 1, 2) for name in ("replay", "rescore", "place", "judge")] + [("place", 2, 1)]
CASES += [(name, PRIVATE, PRIVATE) for name in WRITE_BLOBS]
CASES += [("rescore", 1, PRIVATE), ("replay", 2, PRIVATE), ("move-text", 2, PRIVATE)]


def prepare(box, name, before, now):
    set_up, line = COMMANDS[name]
    use_format(box, before)
    words = line.format(set_up(box)).split()
    use_format(box, now)
    whole = copy_of(box, "whole")
    whole.evh(*words)
    stored = {} if name == "purge" else box.files("data/r*/**/*") | box.files("data/choices/**/*")
    if name == "forget":
        stored = {path: data for path, data in stored.items() if "/blobs/" not in path}
    if name == "move-text":
        stored = {path: data for path, data in stored.items() if "/text-" not in path}
    return words, outcome(whole), stored


def check_recovery(attempt, name, words, expected, stored):
    assert set(codes(attempt.json("validate", code=None)["errors"])) <= UNFINISHED.get(name, set())
    assert stored.items() <= attempt.files("data/**/*").items()
    again = attempt.evh(*words, "--json", code=None)
    assert again.code == 0 or again.json["error"]["code"] == DONE_ALREADY.get(name), again.err
    assert attempt.json("validate")["errors"] == []
    assert outcome(attempt) == expected


class FullDisk:
    """Fails the Nth write, rename or fsync, and counts how many it has seen."""

    def __init__(self, patch, nth):
        self.left = nth
        for owner, name in ((os, "fsync"), (Path, "replace")):
            patch.setattr(owner, name, self.guarded(getattr(owner, name)))
        real_open = Path.open

        def opened(path, mode="r", *arguments, **options):
            file = real_open(path, mode, *arguments, **options)
            if mode in ("wb", "xb", "ab"):
                file.write = self.torn(file.write)
            return file

        patch.setattr(Path, "open", opened)

    def torn(self, write):
        """A write that fails has put half of its bytes down."""
        return lambda data: (
            write(data[: len(data) // 2]) + self.guarded(write)(data[len(data) // 2 :])
        )

    def guarded(self, operation):
        def call(*arguments):
            self.left -= 1
            if self.left == 0:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return operation(*arguments)

        return call


@pytest.mark.slow
@pytest.mark.parametrize(("name", "before", "now"), CASES)
def test_every_write_rename_and_fsync_may_fail(box, name, before, now):
    words, expected, stored = prepare(box, name, before, now)
    for nth in range(1, 200):
        attempt = copy_of(box, f"try-{nth}")
        with pytest.MonkeyPatch.context() as patch:
            disk = FullDisk(patch, nth)
            done = attempt.evh(*words, code=None)
        if disk.left > 0:
            break
        assert done.code == 0 or (done.code == 2 and "No space left on device" in done.err)
        check_recovery(attempt, name, words, expected, stored)
    assert 4 < nth < 199


KILLED_AT = """
import os, sys
from evh.cli.main import main

left = int(sys.argv.pop(1))
is_stored = lambda path: "/data/" in path or "/private/" in path
def hook(event, arguments):
    global left
    if event in ("open", "os.rename", "os.remove", "os.mkdir") and is_stored(str(arguments[0])):
        if event != "open" or arguments[2] & (os.O_WRONLY | os.O_RDWR):
            left -= 1
            if left == 0:
                os.kill(os.getpid(), 9)
sys.addaudithook(hook)
try:
    main()
finally:
    print(left)
"""


@pytest.mark.sweep
@pytest.mark.parametrize(("name", "before", "now"), CASES)
def test_kill_at_seeded_moments(box, name, before, now):
    """The moments are counted in file operations, so that each seed means the same everywhere."""
    words, expected, stored = prepare(box, name, before, now)

    def killed_at(moment):
        attempt = copy_of(box, f"try-{moment}")
        line = [sys.executable, "-c", KILLED_AT, str(moment), *words]
        return attempt, subprocess.run(line, cwd=attempt.root, capture_output=True, text=True)

    operations = -int(killed_at(0)[1].stdout.split()[-1])
    for moment in random.Random(name).sample(range(1, operations + 1), 3):
        attempt, done = killed_at(moment)
        assert done.returncode == -signal.SIGKILL
        check_recovery(attempt, name, words, expected, stored)


@pytest.mark.slow
@pytest.mark.parametrize("format", [1, 2, PRIVATE])
def test_eight_writers_at_once_lose_nothing(box, format):
    use_format(box, format)
    two_arms(box).commit()
    box.write("scorers/g.py", LENIENT)
    lines = [("rescore",), ("promote", "--arm", "a")]
    for number in range(6):  # Each import adds an item of its own to the one dataset.
        ids = [*range(10), 10 + number]
        rows = ({"id": f"i{n}", "input": f"q{n}", "expected": "yes", "output": "yes"} for n in ids)
        lines.append(("import", box.write_rows(f"arm{number}.jsonl", rows), "--goal", "g"))
    writers = [box.spawn(*line, "--commit") for line in lines]
    for writer in writers:
        said = writer.communicate()
        assert writer.returncode == 0, said

    view = box.view("--at", "HEAD")
    assert (len(view["arms"]), view["baseline"]) == (8, "a")
    assert len({arm["scorer"] for arm in view["arms"]}) == 1
    assert len((box.root / "data/datasets/g.jsonl").read_text().splitlines()) == 16
    assert box.git("status", "--porcelain", "--", "data") == ""


@pytest.mark.slow
def test_of_several_that_open_a_round_at_once_one_does(box):
    box.goal()
    box.answer("a", right(5, 10))
    writers = [box.spawn("round-open") for _ in range(4)]
    assert sorted(writer.communicate() and writer.returncode for writer in writers) == [0, 2, 2, 2]
