"""The commands that only read: many arms, bootstrapped aggregates, and a long history."""

import random
import shutil

import projects
from builds import BUILDS, EVH, RELEASE
from table import against_release, as_long
from timing import EMPTY, settle, side_by_side

_EMPTY = "an empty typer command"
_CLASSIFIER = """\
from evh import Classes


def score(item, output):
    return {"label": Classes(output["label"], item.expected), "wait": output["wait"]}
"""
_GOAL = """\
dataset = "bench"
scorer = "scorer.py"

[[axis]]
measure = "{}"
aggregate = "{}"
better = "{}"
"""


def in_each(folders, *words, before=None):
    return {build: build.command(each, *words, before=before) for build, each in folders.items()}


def arms(scratch):
    folders = {build: projects.many_arms(build, scratch / build.name, 134, 500) for build in BUILDS}
    settle()
    seconds = side_by_side({**in_each(folders, "goals"), _EMPTY: EMPTY}, 11)
    yield as_long("`goals`, 134 arms by 500 items", seconds, _EMPTY, 2)


def suite(scratch):
    chance, parts = random.Random(0), [f"task-{number}" for number in range(50)]
    for part in parts:
        table = (
            {"arm": f"arm-{arm}", "id": f"item-{item}", "solved": chance.random() < 0.5 + arm / 50}
            for arm in range(10)
            for item in range(100)
        )
        projects.start(EVH, scratch, table, "--arm-field", "arm", "--score", "solved", goal=part)
    text = "".join(f'[[part]]\ngoal = "{part}"\n' for part in parts)
    (scratch / "data/goals/all.toml").write_text(text)
    settle()
    seconds = side_by_side({EVH: EVH.command(scratch, "goals", "--goal", "all"), _EMPTY: EMPTY}, 11)
    yield as_long("`goals`, a suite of 50 parts, 10 arms by 100 items each", seconds, _EMPTY, 4)


def bootstrap(scratch):
    folders = {build: _classified(build, scratch / build.name) for build in BUILDS}
    for work, axis in (
        ("`macro_f1` of 20 classes", ("label", "macro_f1", "higher")),
        ("`p95`", ("wait", "p95", "lower")),
    ):
        for folder in folders.values():
            (folder / "data/goals/bench.toml").write_text(_GOAL.format(*axis))
        commands = in_each(folders, "goals", before=projects.drop_cache)
        seconds = side_by_side(commands, 1, warm=False)
        yield against_release(f"`goals`, 20 arms by 2,000 items, {work}, first call", seconds, 8)


def _classified(build, folder):
    chance = random.Random(0)

    def row(arm, item):
        label = item % 20 if chance.random() < 0.6 + arm / 100 else chance.randrange(20)
        output = {"label": f"class-{label}", "wait": chance.lognormvariate(arm / 50, 0.5)}
        case = {"id": f"item-{item}", "input": f"text {item}", "expected": f"class-{item % 20}"}
        return {"arm": f"arm-{arm}", **case, "output": output}

    folder.mkdir()
    (folder / "scorer.py").write_text(_CLASSIFIER)
    table = (row(arm, item) for arm in range(20) for item in range(2000))
    return projects.start(build, folder, table, "--arm-field", "arm", "--scorer", "scorer.py")


def history(scratch):
    for goals, shape, target in ((100, "in 100 goals", 3), (1, "in one goal", 2)):
        folders = {build: scratch / f"{build.name}-{goals}" for build in BUILDS}
        projects.long_history(folders[RELEASE], 10_000, 5_000, goals)
        shutil.copytree(folders[RELEASE], folders[EVH])
        settle()
        for view in (["goals"], ["rounds"], ["diff", "HEAD~5"]):
            commands = in_each(folders, *view, "--goal", f"g{goals - 1}")
            seconds = side_by_side({**commands, _EMPTY: EMPTY})
            yield as_long(f"`{view[0]}`, 10,000 records {shape}", seconds, _EMPTY, target)
