"""Trying failed calls again must not make a system that crashes look sound."""

import pytest
from arms import python_arm
from gate_branch import refusals
from sandbox import EXACT, codes

CRASHING = """
    import os, pathlib

    def run(item, config):
        number, tries = int(item.id[1:]), pathlib.Path(os.environ["TRIES"], item.id)
        if number < config.get("items", 0):
            with tries.open("a") as log:
                log.write("x")
            if len(tries.read_text()) <= (config["times"] if number == 0 else 1):
                raise RuntimeError("lost my place")
        return "yes"
"""
ZERO = EXACT + "def score_error(item, error):\n    return {'correct': 0}\n"


@pytest.fixture
def base(box, tmp_path, monkeypatch):
    monkeypatch.setenv("TRIES", str(tmp_path))
    python_arm(box, CRASHING, 40)
    box.write("scorers/g.py", ZERO)
    box.evh("run")
    return box.commit()


def crash(box, items, times):
    """So many items crash on their first call, and the first of them so many times."""
    with (box.root / "data/goals/g.toml").open("a") as goal:
        goal.write(f"config = {{ items = {items}, times = {times} }}\n")


def warnings(box):
    return [each["label"] for each in box.view()["arms"][0]["measures"]["correct"]["warnings"]]


@pytest.mark.sweep
@pytest.mark.parametrize("flags", [[], ["--replace"]], ids=["in the journal", "stored"])
def test_an_arm_that_is_run_until_it_stops_crashing_does_not_pass(box, base, flags):
    crash(box, 12, 2)
    for _ in range(3):
        box.evh("run", *flags, code=None)
    assert warnings(box) == ["12 retried after crashes"]
    assert codes(refusals(box.json("gate", "--base", base, code=2))) == ["crashes"]
    box.evh("run", "--again")
    assert warnings(box) == []
    box.evh("gate", "--base", base)


@pytest.mark.sweep
@pytest.mark.parametrize(("items", "times"), [(12, 1), (3, 2)], ids=["an outage", "a few"])
def test_what_may_be_no_fault_of_the_arm_passes(box, base, items, times):
    crash(box, items, times)
    for _ in range(3):
        box.evh("run", code=None)
    assert warnings(box) == ["3 retried after crashes"] * (times > 1)
    box.evh("gate", "--base", base)


def test_crashes_that_have_a_score_are_counted_and_shown(box, base):
    crash(box, 12, 1)
    box.evh("run", "--replace")
    assert warnings(box) == ["12 failed calls"]
    assert box.json("show", "a", "--gaps")["total"] == 12
    box.evh("gate", "--base", base, code=1)
