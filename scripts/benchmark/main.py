"""Prints the table of docs/performance.md. Usage: main.py [SECTION]..."""

import json
import os
import platform
import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import explorer
import projects
from timing import EVH, peak_megabytes, run, side_by_side

HERE = Path(__file__).resolve().parent
EMPTY = [sys.executable, "-c", "import typer; typer.run(lambda: None)"]
RESCORE, PREVIEW = [*EVH, "rescore"], [*EVH, "score-preview"]


def report(work, measured, against, result):
    print(f"| {work} | {measured} | {against} | {result} |", flush=True)


def ratio(work, seconds, yardstick, its_seconds):
    report(
        work,
        f"{seconds:.2f} s",
        f"{yardstick}: {its_seconds:.2f} s",
        f"{seconds / its_seconds:.2f} times",
    )


def against_inspect(scratch):
    environment = HERE.parent.parent / ".venv-inspect"
    if not (environment / "bin/inspect").exists():
        run([sys.executable, "-m", "venv", environment], scratch)
        run([environment / "bin/pip", "install", "-q", "inspect-ai"], scratch)
    folder = projects.one_arm(scratch / "small", 1000)
    (folder / "rows.jsonl").write_text("".join(json.dumps(r) + "\n" for r in projects.rows(1000)))
    shutil.copy(HERE / "inspect_task.py", folder)
    run([environment / "bin/python", "inspect_task.py", "rows.jsonl"], folder)
    (log,) = (folder / "logs").iterdir()
    score = [environment / "bin/inspect", "score", log, "--scorer", "inspect_task.py@final_answer"]
    lines = {"evh": RESCORE, "inspect": [*score, "--action", "overwrite", "--overwrite"]}
    seconds = side_by_side(folder, lines, 3, lambda: projects.edit_scorer(folder))
    version = run([environment / "bin/inspect", "--version"], folder).strip()
    report(
        "`rescore`, 1,000 items",
        f"{seconds['evh']:.2f} s",
        f"`inspect score` {version}: {seconds['inspect']:.1f} s",
        f"{seconds['inspect'] / seconds['evh']:.0f} times faster",
    )
    latest = max((folder / "data/runs-rescored").iterdir(), key=lambda path: path.stat().st_mtime)
    added = sum(path.stat().st_size for path in latest.rglob("*") if path.is_file())
    theirs = log.stat().st_size
    report(
        "bytes that a re-score adds",
        f"{added / 1000:.0f} an item",
        f"Inspect: {theirs / 1000:,.0f}",
        f"{theirs / added:.0f} times fewer",
    )


def large(scratch):
    folder = projects.one_arm(scratch / "large", 100_000)
    lines = {
        "bare": [sys.executable, HERE / "bare_loop.py"],
        "rescore": RESCORE,
        "score-preview": PREVIEW,
    }
    seconds = side_by_side(folder, lines, 5, lambda: projects.edit_scorer(folder))
    for name in ("rescore", "score-preview"):
        ratio(f"`{name}`, 100,000 items", seconds[name], "bare loop", seconds["bare"])


def heavy(scratch):
    folder = projects.one_arm(scratch / "heavy", 100_000)
    lines = {"all": RESCORE, "one": [*RESCORE, "--jobs", "1"]}
    seconds = side_by_side(
        folder, lines, 1, lambda: projects.edit_scorer(folder, projects.ONE_MILLISECOND), warm=False
    )
    report(
        "`rescore`, 100,000 items, 1 ms of CPU each",
        f"{seconds['all']:.1f} s",
        f"`--jobs 1`: {seconds['one']:.1f} s",
        f"{seconds['one'] / seconds['all']:.2f} times faster",
    )


def million(scratch):
    seconds = {}
    for items in (100_000, 1_000_000):
        folder = projects.one_arm(scratch / f"scale-{items}", items)
        seconds[items] = side_by_side(
            folder, {"": RESCORE}, 3, partial(projects.edit_scorer, folder)
        )[""]
    ratio("`rescore`, 1,000,000 items", seconds[1_000_000], "100,000 items", seconds[100_000])
    projects.edit_scorer(folder)
    report("its peak memory, all processes", f"{peak_megabytes(RESCORE, folder):.0f} MB", "", "")


def arms(scratch):
    folder = projects.many_arms(scratch / "arms", 134, 500)
    time.sleep(2)  # The index trusts no file that is younger.
    seconds = side_by_side(folder, {"empty": EMPTY, "goals": [*EVH, "goals"]}, 11)
    ratio(
        "`goals`, 134 arms by 500 items", seconds["goals"], "empty typer command", seconds["empty"]
    )


def history(scratch):
    for goals, shape in ((100, "1 of 100 goals"), (1, "all in the goal")):
        folder = projects.long_history(scratch / f"history-{goals}", 10_000, 5_000, goals)
        time.sleep(2)
        views = {"goals": ["goals"], "rounds": ["rounds"], "diff": ["diff", "HEAD~5"]}
        lines = {name: [*EVH, *words, "--goal", f"g{goals - 1}"] for name, words in views.items()}
        seconds = side_by_side(folder, {"empty": EMPTY, **lines}, 7)
        for name in views:
            ratio(
                f"`{name}`, 10,000 records, {shape}",
                seconds[name],
                "empty typer command",
                seconds["empty"],
            )


def running(scratch):
    lines, folder = {}, scratch / "running"
    for name, items in (("full", 1000), ("startup", 1)):
        projects.start(folder, projects.rows(items), "--arm", "model", goal=name)
        with (folder / f"data/goals/{name}.toml").open("a") as goal:
            goal.write('[arms.slow]\nadapter = "adapter.py"\n')
        lines[name] = [*EVH, "run", "--goal", name, "--again", "--concurrency", "50", "--json"]
    adapter = (
        "import time\ndef run(item, config):\n    time.sleep(0.1)\ndef score(item, output):\n    "
        "return 1\n"
    )
    (folder / "adapter.py").write_text(adapter)
    seconds = side_by_side(folder, lines)
    startup = seconds["startup"] - 0.1
    ratio(
        "`run`, 1,000 calls of 100 ms, 50 at a time, less start-up",
        seconds["full"] - startup,
        "ideal",
        2,
    )


def pages(scratch):
    for action, seconds in explorer.timings(scratch).items():
        report(f"explorer, 100,000 items: {action}", f"{seconds:.2f} s", "", "")


SECTIONS = {
    each.__name__: each
    for each in (against_inspect, large, heavy, million, arms, history, running, pages)
}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(SECTIONS):
        sys.exit(f"The sections are: {', '.join(SECTIONS)}")
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    print("| work | evh | against | result |\n|---|---|---|---|")
    for name in sys.argv[1:] or SECTIONS:
        with tempfile.TemporaryDirectory() as scratch:
            SECTIONS[name](Path(scratch))
