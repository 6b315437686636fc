"""Reasons are text: shown beside a score, and never part of it."""

import json
from pathlib import Path

import pytest
from sandbox import codes, values_of

from evh import Call, Item, graders
from evh.graders.context import Context, activated

CASES = Path(__file__).parent.parent / "fixtures" / "cases"
SCORER = """
import evh
def score(item, output):
    return {"correct": evh.Score(output == "yes", why=f"said {output}"), "short": True}
"""


def whys(box, measure, goal="g"):
    return [row.get(f"why.{measure}") for row in box.json("export", "--goal", goal)["rows"]]


def test_a_scorers_reason_is_stored_shown_and_exported(box):
    box.goal(2, scorer=SCORER)
    assert "needs-format-2" in codes(box.answer("a", ["yes", "no"])["notes"])
    assert values_of(box.view()) == {"a": 0.5}
    assert whys(box, "correct") == ["said yes", "said no"]
    assert "why.short" not in box.json("export")["rows"][0]
    assert "why:      correct: said no\n" in box.evh("show", "a", "--wrong").out


def test_other_words_change_no_item(box):
    box.goal(2, scorer=SCORER)
    box.answer("a", ["yes", "no"])
    box.edit("scorers/g.py", "said", "wrote")
    assert box.json("score-preview")["changed"] == {"a": []}
    assert [each["changed"] for each in box.json("rescore")["moved"]] == [0]
    assert whys(box, "correct") == ["wrote yes", "wrote no"]


def test_a_preview_and_a_diff_say_why_items_flipped(box):
    box.goal(2, scorer=SCORER)
    box.answer("a", ["yes", "Yes"])
    base = box.commit()
    box.edit("scorers/g.py", 'output == "yes", why=f"said', 'True, why=f"allowed')
    flip = {"id": "i1", "before": 0, "after": 1, "why": "allowed Yes", "why_before": "said Yes"}
    line = "i1: allowed Yes (was: said Yes)"
    assert box.json("score-preview")["changed"] == {"a": [flip]}
    assert line in box.evh("score-preview").out
    box.evh("rescore")
    assert box.json("diff", base)["goals"][0]["arms"][0]["flipped"] == [flip]
    assert line in box.evh("diff", base).out


def test_a_reason_is_redacted_and_may_be_any_text(box):
    key = "sk-proj-" + "aB3dE6gH9k" * 4
    box.goal(1, scorer=SCORER.replace("said {output}", f"{key} \\ud800"))
    box.answer("a", ["yes"])
    assert whys(box, "correct") == ["[REDACTED] \\ud800"]


def test_a_builtin_gives_reasons_only_in_format_2_and_under_the_same_id(box):
    box.goal(1, '[[axis]]\nmeasure = "score"\n')
    box.edit("data/goals/g.toml", "scorers/g.py", "builtin:exact")
    box.answer("a", ["Yes"])
    assert [json.loads(each)["format"] for each in box.files("data/runs/g/*.json").values()] == [1]
    box.write("evh.toml", 'store = "data"\nformat = 2\n')
    assert box.json("rescore")["written"] == []
    box.answer("b", ["Yes"])
    one, other = box.json("export")["rows"]
    assert (one["scorer"], one["score"]) == (other["scorer"], other["score"])
    assert (one["why.score"], other["why.score"]) == (None, "differs only in case or spacing")


def test_each_criterion_of_a_rubric_has_its_own(box):
    box.write("evh.toml", 'store = "data"\nformat = 2\n')
    box.goal(1, '[[axis]]\nmeasure = "total"\n')
    box.write("scorers/own.py", "import evh\ndef f(item, output): return evh.Score(1, 'fine')")
    criteria = '[[criteria]]\nname = "same"\ngrader = "exact"\n'
    box.write("r.toml", criteria + '[[criteria]]\nname = "own"\ngrader = "scorers/own.py:f"\n')
    box.edit("data/goals/g.toml", "scorers/g.py", "r.toml")
    box.answer("a", ["Yes"])
    assert whys(box, "same") + whys(box, "own") == ["differs only in case or spacing", "fine"]


@pytest.mark.parametrize(
    ("name", "expected", "output", "reason"),
    [
        ("exact", "Paris", "Parks", "differs from `expected` at character 4"),
        ("exact", 4, "4", "has the same text as `expected`, but another type"),
        ("normalized", "Paris", "Answer: Rome", 'read "Rome"'),
        ("contains", "Paris", "Rome", "`expected` is not in the reply"),
        ("number", "12", "So 3 boxes cost $1,200.50.", "read 1200.5"),
        ("number", "12", "No idea.", "no answer can be read in the output"),
        ("choice", "B", "The answer is (C).", "read C"),
        ("json_fields", {"a": 1, "b": {"c": 2}}, '{"a": 1}', "wrong or absent: b.c"),
    ],
)
def test_a_builtin_says_what_it_read(name, expected, output, reason):
    context = Context(reasons=[])
    with activated(context):
        getattr(graders, name)(Item("i", "q", expected), output)
    assert context.take_reason() == reason


def test_a_judges_reason_is_its_own_words():
    context = Context(reasons=[])
    with activated(context):
        graders.rating(lambda prompt: "<think>Hm.</think>It is rude.\nScore: 0.2", "Rate.")
    assert context.take_reason() == "It is rude.\nScore: 0.2"


def test_importers_keep_the_tools_reasons(box):
    box.write("evh.toml", 'store = "data"\nformat = 2\n')
    log = json.loads((CASES / "inspect/agent.json").read_text())
    log["samples"][0]["scores"]["includes"] |= {"answer": "Paris", "explanation": "It names it."}
    box.write("log.json", json.dumps(log))
    box.evh("import", "log.json", "--goal", "g")
    assert whys(box, "includes")[:2] == ["answer: Paris\nIt names it.", None]
    box.evh("import", CASES / "promptfoo/summed-metric.json", "--goal", "p")
    (row, *_) = box.json("export", "--goal", "p")["rows"]
    assert row["why.facts"] == "r"
    assert row["messages"][-1] == {"role": "assistant", "content": row["output"]}


def test_cosine_and_efficiency_give_reasons():
    context = Context(stored_cosine=lambda one, other: len(other) / 10, reasons=[])
    item = Item("i", "q", ["NYC", "New York"])
    with activated(context):
        assert graders.cosine(item, "the city") == 0.8
        assert context.take_reason() == 'the cosine with "New York" is 0.800'
        graders.efficiency(item, "", Call(seconds=12.34))
        assert context.take_reason().startswith("took 12.3 s, where ")
