"""The worked example, played again from its first run: the end-to-end test."""

import subprocess
import sys

import pytest
from sandbox import REPOSITORY, Sandbox, arms_of, values_of


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("story"))
    line = [sys.executable, REPOSITORY / "scripts/triage/story.py", box.root]
    done = subprocess.run(line, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return box, done.stdout


def steady(view):
    """Every arm's number but that of the triager that reads a live signal."""
    return {arm: value for arm, value in values_of(view).items() if arm != "points-live"}


@pytest.mark.slow
def test_the_story_from_start_to_end(played):
    box, printed = played
    assert "triage r1: the arms carry 3 scorers" in printed
    assert "false_alarm.limit: 0.35 -> baseline" in printed
    subjects = box.git("log", "--reverse", "--format=%s", "--", "data/rounds").splitlines()
    assert [subject.split(" with ")[0] for subject in subjects] == [
        "triage r1: open",
        "triage r1: re-score 10 arms",
        "triage r1: close, recommending cautious",
        "triage r2: open",
    ]
    box.evh("validate", "--strict", "--recompute")

    first, second = box.json("rounds")["rounds"]
    assert first["concluded"]["decision"]["leader"] == "cautious"
    assert not arms_of(first["evidence"])["cautious"]["within_limits"]
    assert (len(second["carried"]), len(second["evidence"]["arms"])) == (12, 15)
    moved = [
        (s["arm"], s["before"], s["after"]) for s in second["shifts"] if s["before"] != s["after"]
    ]
    assert moved == [("cautious", 2 / 34, 20 / 34)]

    view = box.view(goal="triage")
    assert (view["baseline"], view["decision"]["leader"]) == ("production", "points-eager")
    everything, production = (arms_of(view)[arm] for arm in ("everything", "production"))
    assert [everything["measures"][m]["n"] for m in ("miss", "false_alarm")] == [34, 31]
    assert (everything["eligible"], production["passes"]) == (False, 3)

    ours = Sandbox(REPOSITORY)
    assert steady(ours.view(goal="triage")) == steady(view)


def test_the_repositorys_own_store_is_sound_and_current():
    assert Sandbox(REPOSITORY).json("validate", "--strict", "--recompute")["recomputed"] >= 15
