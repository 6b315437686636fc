import json

import pytest
from sandbox import SHARED_DATA, arms_of, codes, needs_shared_data, values_of

from evh.graders.preferences import read_verdict

LONGER = """
    import re

    def judge(prompt):
        a, b = re.findall(r"<answer_.>\\n(.*)\\n</", prompt)
        return "A" if len(a) >= len(b) else "B"
"""
GOAL = 'dataset = "g"\nscorer = "builtin:preference"\n[judge]\nfunction = "judge.py"\n'


@pytest.mark.parametrize(
    ("reply", "first"),
    [
        ("A", 1),
        ("**B**.", 0),
        ("Tie", 0.5),
        ("Output (b)", 0),
        ("<think>A is better</think>B", 0),
        ("A has a flaw.\nVerdict: B", 0),
        ('{"winner": "A", "why": "short"}', 1),
        ("Both try. [[B]]", 0),
        ("B\n\nA is wrong.", 0),
        ("Therefore, Output (a) is better.", 1),
        ("The answer is a matter of taste.", None),
        ("A is better at style. Hard to say.", None),
        ("A is better. No, B is better.", None),
        ("A or B", None),
        ("", None),
    ],
)
def test_verdicts(reply, first):
    assert read_verdict(reply) == first


@pytest.mark.slow
def test_the_win_rate_is_against_the_baseline_and_a_new_one_makes_it_stale(box):
    box.goal(4)
    box.write("judge.py", LONGER)
    box.write("data/goals/g.toml", GOAL)
    box.answer("old", ["xx", "xx", "xx", "xx"])
    box.answer("new", ["xxx", "xxx", "yy", "xx"])
    assert arms_of(box.view())["new"]["gaps"] == {"no_baseline": 4}
    box.evh("promote", "--arm", "old")
    assert box.json("judge", "--dry-run")["calls"] == box.json("judge")["calls"] == 6
    assert values_of(box.view()) == {"new": 0.75, "old": 0.5}
    assert "1 followed the position: 25%" in box.evh("goals").out
    box.evh("promote", "--arm", "new")
    (note,) = [each for each in box.view()["notes"] if each["code"] == "stale"]
    assert note["fix"] == "evh judge --goal g"
    assert box.json("judge")["calls"] == 0
    assert values_of(box.view()) == {"new": 0.5, "old": 0.25}


def test_a_python_scorer_may_take_the_baseline(box):
    box.goal(3, scorer="def score(item, output, baseline):\n return {'correct': output > baseline}")
    box.answer("old", [1, 5])
    box.evh("promote", "--arm", "old")
    box.answer("new", [2, 2, 2])
    new = arms_of(box.view())["new"]
    assert (new["measures"]["correct"]["value"], new["gaps"]) == (0.5, {"no_baseline": 1})


def test_a_parameter_with_a_default_is_the_scorers_own(box):
    box.goal(1, scorer="def score(item, output, baseline=1):\n return {'correct': baseline}")
    box.answer("a", [0])
    box.evh("promote", "--arm", "a")
    assert (values_of(box.view()), codes(box.view()["notes"])) == ({"a": 1}, [])


REPLAY = """
    import json, re

    REPLIES = json.loads({replies!r})

    def judge(prompt):
        return REPLIES[re.search(r"<answer_a>\\n(.*)", prompt)[1]]
"""


@pytest.mark.sweep
@needs_shared_data
@pytest.mark.parametrize(
    ("judge", "flips", "rate"), [("GPT-4/Vanilla", 5, 0.425), ("ChatGPT/Vanilla", 29, 0.415)]
)
def test_llmbar(box, judge, flips, rate):
    lines = (SHARED_DATA / "llmbar/natural_judgments.jsonl").read_text().splitlines()
    replies = {
        f"{int(row['id'][-3:])} of {1 + row['swapped']}": row["completion"]
        for row in map(json.loads, lines)
        if row["judge"] == judge
    }
    box.goal(100)
    box.write("judge.py", REPLAY.format(replies=json.dumps(replies)))
    box.write("data/goals/g.toml", GOAL)
    for number in (1, 2):
        box.answer(f"output{number}", [f"{n} of {number}" for n in range(100)])
    box.evh("promote", "--arm", "output2")
    assert box.json("judge")["calls"] == 200
    first = arms_of(box.view())["output1"]
    assert first["flags"] == {"followed_position": flips}
    assert first["measures"]["score"]["value"] == rate
