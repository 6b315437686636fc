"""Suites over goals whose scores are given outright."""

import json

from sandbox import SHARED_DATA

BBH = ("snarks", "hyperbaton", "ruin_names", "sports_understanding")
PUBLISHED_RULE = """
    def score(item, output):
        answer = output.rpartition("the answer is ")[2].strip().removesuffix(".")
        return {"correct": answer == item.expected}
"""


def hits(count, of=40):
    return [1] * count + [0] * (of - count)


def part(box, name, *, top="", axis="", dataset=None, topics=None, **arms):
    """A goal that decides on `correct`, with these arms' scores."""
    size = max(len(_passes(each)[0]) for each in arms.values())
    items = (
        {"id": f"i{n}", "input": f"{dataset or name} {n}", "topic": topics[n] if topics else "t"}
        for n in range(size)
    )
    box.write_rows(f"data/datasets/{dataset or name}.jsonl", items)
    box.write(
        f"data/goals/{name}.toml",
        f'dataset = "{dataset or name}"\n{top}\n[[axis]]\nmeasure = "correct"\n{axis}\n',
    )
    scores(box, name, **arms)


def scores(box, goal, **arms):
    """Each arm has a list of scores, with None for a gap, or a list of such passes."""
    rows = (
        {"id": f"i{n}", "arm": arm, "pass": number, "correct": value}
        for arm, given in arms.items()
        for number, values in enumerate(_passes(given), 1)
        for n, value in enumerate(values)
    )
    fields = ("--arm-field", "arm", "--repeat-field", "pass", "--score", "correct")
    box.import_rows(rows, "--goal", goal, *fields, "--replace")


def suite(box, *parts, name="s", **settings):
    """`settings` has more lines for a part, by its name."""
    text = "".join(f'[[part]]\ngoal = "{each}"\n{settings.get(each, "")}\n' for each in parts)
    box.write(f"data/goals/{name}.toml", text)


def bbh_rows():
    for task in BBH:
        lines = (SHARED_DATA / "bbh" / f"{task}.jsonl").read_text(encoding="utf-8").splitlines()
        yield from (json.loads(line) | {"task": task} for line in lines)


def _passes(given):
    return given if isinstance(given[0], list) else [given]
