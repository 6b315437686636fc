import json

import pytest
from labelling import calls_of, label
from sandbox import SHARED_DATA, needs_shared_data

COUNTS = ("labels", "before", "after")
JUDGED = "def score(item, output, judge):\n    return {'correct': judge('v1 ' + output) == 'y'}"


def counts(reply, measure="correct"):
    return [reply["agreement"][measure][key] for key in COUNTS]


@pytest.fixture
def labelled(box):
    box.goal(4)
    box.answer("a", ["yes", "Yes", "yes?", "no"])
    box.answer("b", ["yes", "Yes", "no", "no"])
    label(box, "a", {"i0": True, "i1": True, "i2": False, "i3": False})
    return box


def test_a_preview_a_rescore_and_a_diff_count_the_labels_that_agree(labelled):
    box, base = labelled, labelled.commit()
    box.edit("scorers/g.py", "output == item.expected", "'yes' in output.lower()")
    preview = box.json("score-preview")
    assert counts(preview) == [4, 3, 3]
    assert preview["agreement"]["correct"]["misses"] == [
        {"id": "i2", "arm": "a", "label": False, "who": "Ada", "value": 1, "is_new": True}
    ]
    box.edit("scorers/g.py", "'yes' in", "'yes' ==")
    sentence = "correct agrees with 4 of 4 labels, and with 3 before"
    assert sentence in box.evh("score-preview").out
    assert sentence in box.evh("rescore").out
    assert counts(box.json("diff", base)["goals"][0]) == [4, 3, 4]
    page = box.evh("diff", base, "--format", "html").out
    assert sentence in page


def test_calibrate_uses_the_stored_labels_and_says_how_people_agree(labelled):
    label(labelled, "b", {"i0": True, "i1": False, "i3": False}, who="Bo")
    reply = labelled.json("calibrate", "--measure", "correct")
    assert (reply["n"], reply["agreed"], reply["picked"]) == (7, 6, 7)
    assert reply["raters"] == [
        {"who": ["Ada", "Bo"], "n": 3, "agreed": 2, "kappa": 0.4, "differ_on": ["i1"]}
    ]
    assert labelled.json("calibrate", "--measure", "correct", "--arm", "b")["n"] == 6
    labelled.answer("c", ["other"] * 4)
    assert labelled.error("calibrate", "--measure", "correct", "--arm", "c")["code"] == "no-labels"


@pytest.mark.slow
def test_a_new_prompt_is_tried_on_the_labelled_outputs_alone(box):
    box.goal(20, '[judge]\nfunction = "judge.py"\n[[axis]]\nmeasure = "correct"\n', JUDGED)
    box.write("judge.py", "def judge(p):\n    return 'y' if 'v1' in p or 'good' in p else 'n'")
    box.answer("a", [f"{'good' if n % 2 else 'bad'} {n}" for n in range(20)])
    box.evh("judge")
    assert box.error("judge", "--labelled-only")["code"] == "no-labels"
    label(box, "a", {f"i{n}": bool(n % 2) for n in range(4)})
    box.edit("scorers/g.py", "v1", "v2")
    records = box.files("data/runs*/**/*")
    assert box.json("judge", "--labelled-only", "--dry-run")["calls"] == 4
    tried = box.json("judge", "--labelled-only")
    assert (tried["calls"], counts(tried)) == (4, [4, 2, 4])
    assert box.files("data/runs*/**/*") == records
    assert box.json("judge", "--labelled-only")["calls"] == 0
    assert "the new ones need the judge's replies" in box.evh("score-preview").out
    assert box.json("judge")["calls"] == 16


@needs_shared_data
@pytest.mark.slow
def test_gsm8k_goes_from_ten_misses_to_none(box):
    table = SHARED_DATA / "gsm8k/example_model_solutions.jsonl"
    rows = [json.loads(line) for line in table.read_text().splitlines()]
    arms = [name for name in rows[0] if name[0].isdigit()]
    box.write(
        "scorer.py",
        """
        def answer(text):
            return text.strip().splitlines()[-1].partition("A:")[2].strip()

        def score(item, output):
            return {"correct": answer(output) == answer(item.expected)}
        """,
    )
    outputs = (word for arm in arms for word in ("--output", f"{arm}={arm}.solution"))
    fields = ("--input", "question", "--expected", "ground_truth", *outputs)
    box.evh("import", table, "--goal", "g", "--scorer", "scorer.py", *fields)
    items = list(calls_of(box, arms[0]).inputs)
    for arm in arms:
        label(box, arm, {i: row[arm]["is_correct"] for i, row in zip(items, rows, strict=True)})
    box.edit("scorer.py", "[2].strip()", '[2].strip().replace(",", "")')
    labels, before, after = counts(box.json("score-preview"))
    assert (labels - before, labels - after) == (10, 0)
