"""Scoring stored outputs again: against Inspect, against a bare loop, and at scale."""

import shutil
import sys
from functools import partial
from pathlib import Path

import projects
from builds import BUILDS, EVH, RELEASE, environment
from table import Row, as_fast, as_long, at_most
from timing import Command, run, side_by_side, usage

HERE = Path(__file__).resolve().parent


def _after_an_edit(folders, *words):
    return {
        build: build.command(folder, *words, before=projects.edit_scorer)
        for build, folder in folders.items()
    }


def against_inspect(scratch):
    tools = environment("inspect", "inspect-ai")
    folders = {build: projects.one_arm(build, scratch / build.name, 1000) for build in BUILDS}
    projects.write_rows(scratch / "rows.jsonl", projects.rows(1000))
    shutil.copy(HERE / "inspect_task.py", scratch)
    run([tools / "python", "inspect_task.py", "rows.jsonl"], scratch)
    (log,) = (scratch / "logs").iterdir()
    score = [tools / "inspect", "score", log, "--scorer", "inspect_task.py@final_answer"]
    inspect = f"`inspect score` {run([tools / 'inspect', '--version'], scratch).strip()}"
    theirs = Command([*score, "--action", "overwrite", "--overwrite"], scratch)
    seconds = side_by_side({**_after_an_edit(folders, "rescore"), inspect: theirs}, 3)
    yield as_fast("`rescore`, 1,000 items", seconds, inspect, 40)

    added = {build: _latest_rescore_bytes(folder) / 1000 for build, folder in folders.items()}
    rewritten = log.stat().st_size / 1000
    yield Row(
        "bytes an item that a re-score adds",
        f"{added[EVH]:.0f}",
        f"{added[RELEASE]:.0f}",
        f"Inspect: {rewritten:,.0f}",
        f"{rewritten / added[EVH]:.0f} times fewer",
        at_most(added[EVH], 80, " bytes"),
    )


def _latest_rescore_bytes(folder):
    latest = max((folder / "data/runs-rescored").iterdir(), key=lambda path: path.stat().st_mtime)
    return sum(path.stat().st_size for path in latest.rglob("*") if path.is_file())


def large(scratch):
    folders = {build: projects.one_arm(build, scratch / build.name, 100_000) for build in BUILDS}
    bare = Command([sys.executable, HERE / "bare_loop.py"], folders[RELEASE])
    for name, target in (("rescore", 1.0), ("score-preview", 1.2)):
        seconds = side_by_side({**_after_an_edit(folders, name), "the bare loop": bare})
        yield as_long(f"`{name}`, 100,000 items", seconds, "the bare loop", target)


def heavy(scratch):
    folder = projects.one_arm(EVH, scratch / "heavy", 20_000)
    edit = partial(projects.edit_scorer, work=projects.ONE_MILLISECOND)
    commands = {
        EVH: EVH.command(folder, "rescore", before=edit),
        "`--jobs 1`": EVH.command(folder, "rescore", "--jobs", "1", before=edit),
    }
    seconds = side_by_side(commands, 1, warm=False)
    yield as_fast("`rescore`, 20,000 items, 1 ms of CPU each", seconds, "`--jobs 1`", 1.7)


def million(scratch):
    commands = {
        key: EVH.command(folder, "rescore", before=projects.edit_scorer)
        for key, items in ((EVH, 1_000_000), ("100,000 items", 100_000))
        for folder in [projects.one_arm(EVH, scratch / str(items), items)]
    }
    yield as_long("`rescore`, 1,000,000 items", side_by_side(commands, 3), "100,000 items", 11)
    peak = usage(commands[EVH]).megabytes
    yield Row("its peak memory", f"{peak:.0f} MB", target=at_most(peak, 500, " MB"))
