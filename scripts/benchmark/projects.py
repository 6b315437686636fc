"""The projects that the benchmark works on."""

import random
import shutil
import subprocess
from itertools import count

import msgspec
from builds import RELEASE
from msgspec.structs import replace
from timing import run

from evh.project.project import Project
from evh.records.runs import Run
from evh.records.steps import RoundClose, RoundOpen, Verdict
from evh.store.entry import draft
from evh.store.layout import CACHE, folder_of

WORDS = ["the", "total", "of", "apples", "she", "buys", "each", "week", "costs", "twice", "more"]
SCORER = """\
import re
import time

ANSWER = re.compile(r"answer is (\\d+)")
EDIT = {edit}


def score(item, output):
    {work}
    found = ANSWER.search(output)
    return {{"correct": bool(found) and found[1] == item.expected}}
"""
ONE_MILLISECOND = """until = time.process_time() + 0.001
    while time.process_time() < until:
        pass"""
_PROSE = " ".join(random.Random(0).choices(WORDS, k=20_000))
_edits = count()


def prose(seed, length):
    start = seed % (len(_PROSE) - length)
    return _PROSE[start : start + length]


def rows(items):
    """A 250-character input and a 300-character output each."""
    chance = random.Random(0)
    for number in range(items):
        seed, expected = chance.getrandbits(20), chance.randrange(1000)
        answer = expected if chance.random() < 0.7 else expected + 1
        yield {
            "id": f"item-{number:07}",
            "input": f"{number} {prose(seed, 250)}"[:250],
            "expected": str(expected),
            "output": f"{prose(seed + 250, 300)} so the answer is {answer}"[-300:],
        }


def write_rows(path, table_rows):
    with path.open("wb") as file:
        file.writelines(msgspec.json.encode(row) + b"\n" for row in table_rows)
    return path


def drop_cache(folder):
    shutil.rmtree(folder / "data" / CACHE, ignore_errors=True)


def edit_scorer(folder, work=""):
    """Gives the scorer a new id, so that every re-score has to write."""
    (folder / "scorer.py").write_text(SCORER.format(edit=next(_edits), work=work))


def empty(build, folder):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "evh.toml").write_text(build.settings)
    return folder


def start(build, folder, table_rows, *flags, goal="bench"):
    """A project into which the build has imported the rows."""
    table = write_rows(empty(build, folder) / "table.jsonl", table_rows)
    build.run(folder, "import", table.name, "--goal", goal, *flags, "--json")
    table.unlink()
    return folder


def one_arm(build, folder, items):
    edit_scorer(empty(build, folder))
    return start(build, folder, rows(items), "--scorer", "scorer.py", "--arm", "model")


def many_arms(build, folder, arms, items, goal="bench"):
    chance = random.Random(0)
    table = (
        {"arm": f"arm-{arm}", "id": f"item-{item}", "solved": chance.random() < 0.2 + arm / 250}
        for arm in range(arms)
        for item in range(items)
    )
    return start(build, folder, table, "--arm-field", "arm", "--score", "solved", goal=goal)


def long_history(folder, records, commits, goals):
    """Each goal has ten arms of 100 items, measured again and again, in three rounds.

    The records are in format 1, so that every build reads the same ones.
    """
    project = Project.open(many_arms(RELEASE, folder, 10, 100, goal="g0"))
    models = project.store.ledger("g0").of(Run)
    goal_file = (folder / "data/goals/g0.toml").read_bytes()
    batches = [{f"data/goals/g{n}.toml": goal_file for n in range(goals)}]
    for path in ("evh.toml", "data/datasets/g0.jsonl", "data/.gitattributes"):
        batches[0][path] = (folder / path).read_bytes()
    entries = [each for n in range(goals) for each in _story(f"g{n}", models, records // goals)]
    step = records // commits
    for first in range(0, len(entries), step):
        batches.append(
            {p: d for e in entries[first : first + step] for p, d in e.tree.files.items()}
        )
    run(["git", "init", "-q", "-b", "main"], folder)
    subprocess.run(
        ["git", "fast-import", "--quiet"], cwd=folder, input=_stream(batches), check=True
    )
    run(["git", "reset", "-q", "--hard"], folder)
    run(["git", "clean", "-qfd"], folder)
    run(["git", "gc", "-q"], folder)
    return folder


def _story(goal, models, records):
    blobs = [{k: list(m.blobs(k)) for k in ("inputs", "outputs", "scores")} for m in models]
    latest, verdict = (
        {},
        Verdict(
            measure="solved", leader=None, contenders=(), recommendation=None, provisional=False
        ),
    )
    runs = records - 6
    for number in range(3):
        label = f"r{number + 1}"
        opened = _drafted(RoundOpen(goal=goal, round=label, dataset="g0", scorer=None))
        inside = {"goal": goal, "round": label, "round_id": opened.id}
        yield opened
        for turn in range(runs * number // 3, runs * (number + 1) // 3):
            arm, model = f"arm-{turn % 10}", (turn + turn // 10) % 10
            earlier = latest.get(arm)
            record = replace(
                models[model].record,
                **inside,
                arm=arm,
                supersedes=(earlier.id,) if earlier else (),
                generation=turn // 10 + 1,
            )
            latest[arm] = _drafted(record, blobs[model])
            yield latest[arm]
        yield _drafted(
            RoundClose(**inside, conclusion="Done", decision=verdict, scorers=(), read=())
        )


def _drafted(record, blobs=None):
    return draft(record, f"data/{folder_of(record)}", blobs)


def _stream(batches):
    parts = []
    for number, files in enumerate(batches):
        parts.append(
            b"commit refs/heads/main\ncommitter Bench <> %d +0000\ndata 0\n" % (10**9 + number)
        )
        parts += [
            b"M 644 inline %s\ndata %d\n%s\n" % (p.encode(), len(d), d) for p, d in files.items()
        ]
    return b"".join(parts)
