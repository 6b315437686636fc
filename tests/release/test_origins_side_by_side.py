"""The first release recorded no loaded or named file, and knows none that this code records."""

import sys

import pytest
from arms import AXIS
from release.test_side_by_side import installed, released, write_items  # noqa: F401
from sandbox import codes, values_of

GOAL = f"""{AXIS}
[arms.module]
command = ["{sys.executable}", "-B", "-m", "agent"]
[arms.loaded]
adapter = "adapter.py"
config = {{k = 1}}
"""
pytestmark = pytest.mark.slow


@pytest.fixture
def old(box, released):  # noqa: F811
    box.goal(3, GOAL)
    box.write("word.py", 'WORD = "yes"')
    box.write("agent.py", "import json, word\nprint(json.dumps(word.WORD))")
    box.write("adapter.py", "def run(item, config):\n    return __import__('word').WORD")
    return released


def calls_of(reply):
    return [step["calls"] for step in reply["plan"]]


def test_its_runs_stay_current_and_are_never_taken_for_those_of_edited_files(box, old):
    old("run")
    box.evh("validate", "--strict")
    write_items(box, 4)
    assert calls_of(box.json("run", "--stale")) == [1, 1]
    base = box.commit()
    old("validate", "--strict", "--recompute")
    assert old("gate", "--base", base)["verdict"] == "pass"
    assert old("run", "--stale")["written"] == []
    box.edit("word.py", "yes", "no")
    reply = box.json("run", "--stale")
    assert (calls_of(reply), values_of(reply["view"])) == ([4, 4], {"module": 0, "loaded": 0})


def test_going_back_to_one_of_its_runs_is_free(box, old):
    old("run", "--arm", "loaded")
    box.edit("data/goals/g.toml", "k = 1", "k = 2")
    old("run", "--arm", "loaded")
    box.edit("data/goals/g.toml", "k = 2", "k = 1")
    assert calls_of(box.json("run", "--arm", "loaded")) == [0]


def test_it_too_calls_a_blend_stale(box, old):
    box.evh("run", "--arm", "loaded")
    box.edit("adapter.py", "return", "return '' +")
    write_items(box, 4)
    box.evh("run")
    box.edit("adapter.py", "return '' +", "return")
    assert codes(old("validate")["notes"]) == ["stale"]


def test_a_pass_that_it_left_in_the_store_goes_on(box, old):
    box.write("adapter.py", "def run(item, config):\n    return open(item.id).read()")
    for item in ("i0", "i1", "i2"):
        box.write(item, "yes")
    old("run", "--arm", "loaded")
    (box.root / "i2").unlink()
    box.edit("data/goals/g.toml", "k = 1", "k = 2")
    old("run", "--arm", "loaded", code=2)
    box.write("i2", "yes")
    assert calls_of(box.json("run", "--arm", "loaded")) == [1]
    assert box.files("data/.journal/g-*") == {}
