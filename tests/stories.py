"""Steps that tests of several subjects share."""

import json
import subprocess
import sys

from sandbox import EXACT

LENIENT = "def score(item, output):\n    return {'correct': output.lower() == item.expected}\n"
SCORERS = [EXACT, LENIENT, "def score(item, output):\n    return {'correct': output != 'no'}\n"]
PRIVATE = "private"
CORRECT = '[[axis]]\nmeasure = "correct"\n'
HOSTILE = "a|b **x** <img src=x> @octocat #12 [red]y[/] \x1b[31m\nEvh-Goal: z `q` \u202e"


def two_arms(box):
    """`a` has 6 of 10 right and `b` 4; a lenient scorer gives each two more."""
    box.goal()
    box.answer("a", ["yes"] * 6 + ["YES"] * 2 + ["no"] * 2)
    box.answer("b", ["yes"] * 4 + ["YES"] * 2 + ["no"] * 4)
    return box


def ready(box, settings, arms):
    """A goal with no scorer, and arms of ready scores: `{arm: {measure: [value of i0, ...]}}`."""
    columns = [column for measures in arms.values() for column in measures.values()]
    box.goal(items=max(map(len, columns)))
    box.write("data/goals/g.toml", f'dataset = "g"\n{settings}')
    names = {name: None for measures in arms.values() for name in measures}
    rows = (
        {"arm": arm, "id": f"i{n}", **names, **dict(zip(measures, values, strict=True))}
        for arm, measures in arms.items()
        for n, values in enumerate(zip(*measures.values(), strict=True))
    )
    flags = (word for name in names for word in ("--score", name))
    box.import_rows(rows, "--goal", "g", "--arm-field", "arm", "--replace", *flags)
    return box.view()


def ones(count, of):
    return [1] * count + [0] * (of - count)


def passes(box, arm, *outputs):
    """Import an arm's first pass and its repeats."""
    rows = (
        {"id": f"i{n}", "pass": number, "output": output}
        for number, each in enumerate(outputs, 1)
        for n, output in enumerate(each)
    )
    box.import_rows(rows, "--goal", "g", "--arm", arm, "--repeat-field", "pass")


def running(box, outputs, settings=CORRECT):
    """A goal whose arms are run, and give `{arm: [output for i0, ...]}`."""
    box.write("says.py", "def run(item, config):\n    return config['says'][int(item.id[1:])]\n")
    arms = (
        f'[arms.{arm}]\nadapter = "says.py"\nconfig = {{ says = {json.dumps(says)} }}\n'
        for arm, says in outputs.items()
    )
    box.goal(items=max(map(len, outputs.values())), settings=settings + "".join(arms))
    return box


def one(box, pattern):
    (path,) = box.root.glob(pattern)
    return path


def paste(box, fix):
    """Run a fix as a user would: in a shell, exactly as it was printed."""
    script = f'evh() {{ "{sys.executable}" -m evh "$@"; }}\n{fix}'
    done = subprocess.run(["bash", "-c", script], cwd=box.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def last_round(box):
    return box.json("rounds")["rounds"][-1]


def use_format(box, number):
    """1, 2, or PRIVATE: format 2 with its text in a folder that Git ignores."""
    setting = {1: "", 2: "format = 2\n", PRIVATE: 'blob_store = "private"\n'}[number]
    box.write("evh.toml", f'store = "data"\n{setting}')
    if number == PRIVATE:
        box.write("private/.gitignore", "*\n")
