"""Projects to race in: arms that answer from a table, and log each call."""

import json
from collections import Counter

from sandbox import EXACT, Sandbox

GOAL = "data/goals/g.toml"
AXIS = '[[axis]]\nmeasure = "correct"\n'
ADAPTER = """
    import os
    import evh

    def run(item, config):
        name, answers = config["name"], config["answers"]
        with open("calls.log", "a") as log:
            log.write(f"{name} {item.id}\\n")
        if os.environ.get("KILL_AT") == f"{name} {item.id}":
            os.kill(int(open("pid").read()), 9)
            os._exit(1)
        answer = answers[int(item.id[1:]) % len(answers)]
        if answer == "x":
            raise ValueError("no answer")
        return evh.Output("yes" if answer == "1" else "no", cost_usd=config["cost"])
"""
GOOD, FAIR, POOR = "1111111110", "1111100000", "1000000000"


def arm(name, answers, cost=0.01):
    """`answers` repeat over the items: 1 is right, 0 is wrong, and x is a failed call."""
    config = f"name = {json.dumps(name)}, answers = {json.dumps(answers)}, cost = {cost}"
    return f'[arms.{json.dumps(name)}]\nadapter = "adapters/a.py"\nconfig = {{ {config} }}\n'


def race_goal(box, items=100, settings=AXIS, scorer=EXACT, name="g", **arms):
    box.write("adapters/a.py", ADAPTER)
    box.write(".gitignore", "calls.log\npid\n")
    tables = (arm(n, *([it] if isinstance(it, str) else it)) for n, it in arms.items())
    box.goal(items, settings + "".join(tables), scorer, name)


def add(box, text):
    box.write(GOAL, (box.root / GOAL).read_text() + text)


def twin(box, tmp_path):
    """The same project, with no run yet."""
    box.commit()
    box.git("clone", "-q", ".", tmp_path / "twin")
    return Sandbox(tmp_path / "twin")


def with_meta(box, items, meta, name="g"):
    rows = ({"id": f"i{n}", "input": f"q{n}", "expected": "yes", **meta(n)} for n in range(items))
    box.write_rows(f"data/datasets/{name}.jsonl", rows)


def call_log(box):
    """The (arm, item) of each call since this was last asked."""
    log = box.root / "calls.log"
    made = [tuple(line.split()) for line in log.read_text().splitlines()] if log.exists() else []
    log.unlink(missing_ok=True)
    return made


def calls_by_arm(box):
    return Counter(name for name, _ in call_log(box))


def standings(view):
    return {each["arm"]: each["standing"] for each in view["arms"]}


def dropped(reply):
    return {each["arm"]: each["items"] for each in reply["race"]["dropped"]}
