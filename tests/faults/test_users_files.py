"""Whatever a goal file, a rubric or a dataset holds, a command answers or names the fault."""

import random
import re

import pytest

GOAL = """\
question = "Which?"
dataset = "g"
scorer = "rubric.yaml"
min_coverage = 0.5
scorer_timeout = 30
run = { concurrency = 2, retries = 1 }

[[axis]]
measure = "weighted_score"
better = "higher"
aggregate = "mean"
margin = 0.1
limit = 0.2
threshold = 0.1

[arms.rules]
adapter = "a.py"
config = { strict = true }
grid = { cut = [1, 2] }
files = ["a.py"]
"""
RUBRIC = """\
criteria:
  - {name: "same", grader: "exact", weight: 2, hard_gate: true, range: [0, 1]}
  - {name: "near", grader: "contains", options: {ignore_case: true}}
thresholds: {pass: 0.7, warning: 0.5}
missing: "zero"
"""
DATASET = """\
{"id": "i0", "input": "q0", "expected": "yes", "meta": {"topic": "sums", "level": 1}}
{"id": "i1", "input": "q1", "expected": "no", "context": ["one", "two"]}
"""
FILES = {"data/goals/g.toml": GOAL, "rubric.yaml": RUBRIC, "data/datasets/g.jsonl": DATASET}
SCALAR = re.compile(r'"[^"]*"|[\d.]+|true')
GROUP = re.compile(r"\[[^][]*\]|\{[^{}]*\}")
ODD_VALUES = [
    *("0", "-1", "1e400", "nan", "null", "true", "[]", "{}", "[[]]", "9" * 30, "2026-01-01", ""),
    *('""', '"."', '".."', '"/"', '"*"', '"baseline"', '"\\u0000"', '"\\ud800"', f'"{"x" * 300}"'),
]
COMMANDS = ("goals --by topic", "validate", "run --dry-run", "score-preview")


@pytest.mark.slow
@pytest.mark.parametrize("path", FILES)
def test_any_value_gives_a_result_or_a_clear_error(box, path):
    for name, text in FILES.items():
        box.write(name, text)
    box.write("a.py", "def run(item, config):\n    return 'yes'\n")
    box.evh("run")
    chance, text, exits = random.Random(path), FILES[path], set()
    starts = [*GROUP.finditer(text), *SCALAR.finditer(text)]
    for _ in range(150):
        start, end = chance.choice(starts).span()
        box.write(path, changed := text[:start] + chance.choice(ODD_VALUES) + text[end:])
        done = box.evh(*chance.choice(COMMANDS).split(), "--json", code=None)
        exits.add(done.code)
        findings = [done.json["error"]] if "error" in done.json else done.json.get("errors", [])
        assert done.code == 0 or all(each["message"] and each["fix"] for each in findings), changed
        assert done.code == 0 or findings, changed
    assert {0, 2} <= exits
    box.write(path, text)
