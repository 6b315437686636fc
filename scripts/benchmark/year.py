"""A year of daily runs in format 2: how large the store gets, and how quick it stays."""

import random
import shutil

import projects
from builds import EVH
from msgspec.structs import replace
from table import Row, as_long
from timing import run, settle, side_by_side

from evh.project.project import Project
from evh.records.base import now
from evh.records.codec import encode_rows
from evh.records.ids import hash_bytes
from evh.records.rows import Call, OutputRow, ScoreRow
from evh.records.runs import Run, Tally

DAYS, ARMS, ITEMS, CHANGING = 365, 5, 1000, 0.1


def year(scratch):
    first, last = _first_day(scratch / "first"), _first_day(scratch / "last")
    in_format_1 = _add_days(last)
    size = _bytes(last, "data/runs/**/*")
    yield Row(
        f"`data/runs` after {DAYS} daily runs of {ARMS} arms by {ITEMS:,} items",
        _in_megabytes(size),
        against=f"format 1's rows: {_in_megabytes(in_format_1)}",
        result=f"{size / in_format_1:.2f} times as large",
    )
    yield Row("the text in that", _in_megabytes(_bytes(last, "data/runs/**/text-*")))

    run(["git", "init", "-q"], last)
    run(["git", "-c", "core.bigFileThreshold=1", "add", "data/runs"], last)  # Straight into a pack.
    yield Row("all of it in a Git pack", _in_megabytes(_bytes(last, ".git/objects/**/*")))
    shutil.rmtree(last / ".git")

    settle()
    commands = {EVH: EVH.command(last, "goals"), "the first day": EVH.command(first, "goals")}
    yield as_long("`goals` after that year", side_by_side(commands, 7), "the first day")


def _first_day(folder):
    projects.edit_scorer(projects.empty(EVH, folder))
    rows = (
        row | {"arm": f"arm-{arm}", "output": f"{arm}{row['output'][1:]}"}
        for arm in range(ARMS)
        for row in projects.rows(ITEMS)
    )
    return projects.start(EVH, folder, rows, "--arm-field", "arm", "--scorer", "scorer.py")


def _add_days(folder):
    """Through the store, with no process for each run. Returns what format 1's rows would take."""
    chance, project = random.Random(0), Project.open(folder)
    dataset = project.dataset(project.goal("bench"))
    expected = {item: dataset[item].expected for item in dataset.positions}
    arms = [
        (first.record, list(first.blobs("inputs")), list(first.rows("outputs", OutputRow)))
        for first in project.store.ledger("bench").of(Run)
    ]
    whole = _bytes(folder, "data/runs/**/*")
    for _ in range(1, DAYS):
        for record, inputs, rows in arms:
            _answer_again(rows, expected, chance)
            right = {row.id: int(row.output.endswith(f" {expected[row.id]}")) for row in rows}
            scores = [ScoreRow(item, measures={"correct": value}) for item, value in right.items()]
            tally = Tally(mean=sum(right.values()) / ITEMS, n=ITEMS, unscored=0)
            blobs = {"outputs": [encode_rows(rows)], "scores": [encode_rows(scores)]}
            again = replace(
                record,
                at=now(),
                summary=replace(record.summary, measures={"correct": tally}),
                fingerprint=hash_bytes(blobs["outputs"][0]),
            )
            project.store.add(project.store.draft(again, {"inputs": inputs, **blobs}))
            whole += sum(len(blob) for (blob,) in blobs.values())
    return whole


def _answer_again(rows, expected, chance):
    """Every call takes another time, as in a real run."""
    for row in rows:
        row.call = Call(seconds=int(2000 + 28_000 * chance.random()) / 10_000)
    for row in chance.sample(rows, round(CHANGING * ITEMS)):
        answer = int(expected[row.id]) + (chance.random() >= 0.7)
        prose = projects.prose(chance.getrandbits(20), 300)
        row.output = f"{prose} so the answer is {answer}"[-300:]


def _bytes(folder, pattern):
    return sum(path.stat().st_size for path in folder.glob(pattern) if path.is_file())


def _in_megabytes(size):
    return f"{size / 1e6:.0f} MB"
