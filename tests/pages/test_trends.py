"""Each arm's results over its runs: on the goal's page, and from `export --all-runs`."""

import re
import shlex

import pytest
from sandbox import arms_of, codes, right
from stories import CORRECT

LENIENT = "def score(item, output):\n    return {'correct': output in ('yes', 'y')}\n"


def history(box):
    """Two runs of `a` under one scorer, then two under the next, the last on more items."""
    box.goal(20)
    for count in (10, 12):
        box.answer("a", [*right(count, 19), "y"])
    box.write("scorers/g.py", LENIENT)
    box.answer("a", [*right(14, 19), "y"])
    box.goal(25, scorer=LENIENT)
    box.answer("a", [*right(19, 24), "y"])
    box.answer("b", right(5, 25))
    return box


def runs(box, *columns, arm="a"):
    rows = box.json("export", "--all-runs", "--arm", arm)["rows"]
    return [tuple(row[name] for name in columns) for row in rows]


def named_fixes(page):
    said = re.search(r'class="behind">(.*?)</p>', (page / "index.html").read_text(), re.DOTALL)
    return re.findall("<code>(.*?)</code>", said[1]) if said else []


def test_the_rows_have_each_run_and_what_changed(box):
    assert runs(history(box), "value", "n", "changed", "current") == [
        (0.5, 20, None, False),
        (0.6, 20, None, False),
        (0.75, 20, ["scorer"], False),
        (0.8, 25, ["items"], True),
    ]
    shown = arms_of(box.view())["b"]["measures"]["correct"]
    assert runs(box, "ci_low", "ci_high", arm="b") == [tuple(shown["ci"])]


@pytest.mark.slow
def test_the_named_rescore_puts_the_whole_history_under_todays_scorer(box, report):
    history(box).evh("rescore")
    (fix,) = named_fixes(report())
    box.evh(*shlex.split(fix)[1:])
    assert runs(box, "value", "changed") == [
        *((0.55, None), (0.65, None), (0.75, None), (0.8, ["items"]))
    ]
    assert named_fixes(report()) == []


def test_it_covers_earlier_datasets_and_passes_over_runs_whose_items_are_gone(box, report):
    box.goal(4)
    box.answer("a", ["y"] * 2)
    box.write_rows("data/datasets/g.jsonl", [{"id": "i3", "input": "q3", "expected": "yes"}])
    box.import_rows([{"id": "i3", "output": "y"}], "--goal", "g", "--arm", "a", "--replace")
    box.write_rows("data/datasets/h.jsonl", [{"id": "i0", "input": "new", "expected": "yes"}])
    box.edit("data/goals/g.toml", 'dataset = "g"', 'dataset = "h"')
    box.answer("a", ["y"])
    box.write("scorers/g.py", LENIENT)
    for fix in named_fixes(report()):
        box.evh(*shlex.split(fix)[1:])
    assert runs(box, "dataset", "value") == [("g", 0), ("g", 1), ("h", 1)]
    assert named_fixes(report()) == []


@pytest.mark.slow
def test_with_a_judge_it_is_the_judge_that_is_named(box, report):
    box.write("judge.py", "def judge(prompt):\n    return prompt\n")
    box.goal(4, '[judge]\nfunction = "judge.py"\n' + CORRECT)
    for count in (1, 2):
        box.answer("a", right(count, 4))
    box.write(
        "scorers/g.py",
        "def score(item, output, judge):\n    return {'correct': judge(output) == 'no'}",
    )
    (fix,) = named_fixes(report())
    box.evh(*shlex.split(fix)[1:])
    assert runs(box, "value", "changed") == [(0.75, None), (0.5, None)]


def test_remembered_numbers_follow_the_goal_and_its_groups(box):
    def grouped(small):
        rows = (
            {"id": f"i{n}", "input": f"q{n}", "expected": "yes", "task": n < small}
            for n in range(10)
        )
        box.write_rows("data/datasets/g.jsonl", rows)

    box.goal(10)
    grouped(2)
    for count in (2, 10):
        box.answer("a", right(count, 10))
    assert runs(box, "value")[0] == (0.2,)
    box.edit("data/goals/g.toml", CORRECT, CORRECT + 'average_over = "task"\n')
    assert runs(box, "value")[0] == (0.5,)
    grouped(4)
    assert runs(box, "value")[0] == (0.25,)


def test_an_old_run_that_cannot_be_read_is_said(box, report):
    box.goal(4)
    box.answer("a", right(1, 4))
    old = box.files("data/runs/**/*.jsonl")
    box.answer("a", right(2, 4))
    box.answer("a", right(3, 4))
    for path in (path for path, rows in old.items() if b'"correct"' in rows):
        (box.root / path).unlink()
    box.damaged = True
    reply = box.json("export", "--all-runs", code=1)
    assert ([row["value"] for row in reply["rows"]], codes(reply["notes"])) == (
        [0.5, 0.75],
        ["damaged"],
    )


def test_one_run_of_each_arm_gives_no_section(box, report):
    box.goal(4)
    box.answer("a", right(1, 4))
    box.answer("b", right(2, 4))
    assert "Each arm over its runs" not in (report() / "index.html").read_text()


def test_no_line_crosses_a_change_of_scorer(box, report, visit):
    history(box)
    tab = visit(report() / "index.html", width=390)
    assert tab.texts(".over-runs .panel > p") == ["a 4 runs, the latest 0.800"]
    count = {
        each: tab.page.locator(f".panel {each}").count()
        for each in (".dot", ".interval", "polyline", ".scorer-changed", ".items-changed")
    }
    assert list(count.values()) == [4, 4, 2, 1, 1]
    xs = [tab.centre(f".panel {each}")[0] for each in (".scorer-changed", ".items-changed")]
    first, second = (line.bounding_box() for line in tab.page.locator(".panel polyline").all())
    assert first["x"] + first["width"] < xs[0] < second["x"] < xs[1]
    assert tab.fits()
