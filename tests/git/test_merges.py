"""Branches that only add merge without a conflict, and every divergence has its fix."""

import random
import shlex
from datetime import UTC, datetime, timedelta

import pytest
from sandbox import codes, right
from stories import PRIVATE, SCORERS, two_arms, use_format

from evh.records import base


@pytest.fixture
def clock(monkeypatch):
    class Clock:
        offset = timedelta()

    monkeypatch.setattr(base, "now", lambda: datetime.now(UTC) + Clock.offset)
    return Clock


FORMATS = [(1, 1, 1), (2, 2, 2), (1, 1, 2), (2, 1, 2), (PRIVATE,) * 3, (1, 1, PRIVATE)]


@pytest.fixture(params=FORMATS, ids=str)
def formats(request):
    return dict(zip(("main", "left", "right"), request.param, strict=True))


def begin(box, format=1):
    use_format(box, format)
    two_arms(box).evh("round-open", "--adopt")
    box.evh("round-close", "--conclusion", "A start")
    box.commit()


def start_branch(box, name, formats):
    box.git("checkout", "-q", "-b", name, "main")
    use_format(box, formats[name])


def rescore_with(box, number):
    """The scorer's file is put back, since two edits of one file are Git's own conflict."""
    box.write("scorers/g.py", SCORERS[number])
    box.evh("rescore")
    box.write("scorers/g.py", SCORERS[0])


def merged_both_ways(box):
    seen = []
    for first, second in (("left", "right"), ("right", "left")):
        box.git("checkout", "-q", "-B", "merged", first)
        box.git("merge", "-q", "--no-edit", second)
        log = [event["summary"] for event in box.json("log")["events"]]
        seen.append([box.json("goals"), box.json("rounds"), box.json("validate"), log])
    assert seen[0] == seen[1]
    return seen[0]


def clear_divergences(box):
    for note in box.json("validate")["notes"]:
        if note["code"] == "diverged":
            box.evh(*shlex.split(note["fix"])[1:])
    assert "diverged" not in codes(box.json("validate")["notes"])


@pytest.mark.sweep
def test_two_busy_branches(box, formats):
    begin(box, formats["main"])
    for number, branch in enumerate(("left", "right"), 1):
        start_branch(box, branch, formats)
        box.evh("round-open", "--from", "r1")
        box.answer("c", right(number, 10))
        rescore_with(box, number)
        box.evh("promote", "--arm", "ab"[number - 1])
        box.commit()
    goals, rounds, validation, _ = merged_both_ways(box)

    names = [each["round"] for each in rounds["rounds"]]
    assert [name[:3] for name in names] == ["r1", "r2-", "r2-"]
    diverged = [note["message"] for note in validation["notes"] if note["code"] == "diverged"]
    subjects = ["runs of c", "re-scores of a", "re-scores of b", "baseline", "both open"]
    assert [sum(what in message for message in diverged) for what in subjects] == [1] * 5
    assert len(diverged) == 5
    assert any("(a)" in message and "(b)" in message for message in diverged)
    assert goals["goals"][0]["decision"]["provisional"]
    assert "diverged" in codes(box.json("gate", "--arm", "a", code=2)["refusals"])
    assert box.error("round-close", "--conclusion", "Which?")["code"] == "ambiguous-round"

    clear_divergences(box)
    box.evh("rescore")
    assert not box.view()["decision"]["provisional"]
    box.evh("gate", "--arm", "a")


@pytest.mark.sweep
def test_the_same_step_on_both_branches_is_no_divergence(box, formats):
    begin(box, formats["main"])
    for branch in ("left", "right"):
        start_branch(box, branch, formats)
        box.write("scorers/g.py", SCORERS[1])
        box.evh("rescore")
        box.answer("c", right(5, 10))
        box.evh("promote", "--arm", "a")
        box.commit()
    assert merged_both_ways(box)[2]["notes"] == []


def test_a_slow_clock_does_not_bring_an_old_record_back(box, clock):
    begin(box)
    box.evh("promote", "--arm", "a")
    clock.offset = timedelta(hours=-9)
    box.evh("promote", "--arm", "b")
    assert box.view()["baseline"] == "b"
    summaries = [
        event["summary"] for event in box.json("log")["events"] if event["kind"] == "promote"
    ]
    assert summaries == ["g: promote a to baseline", "g: promote b to baseline"]


@pytest.mark.sweep
@pytest.mark.parametrize("seed", range(6))
def test_random_histories(box, clock, formats, seed):
    chance = random.Random(seed)

    def turn_the_round():
        if any(each["status"] == "open" for each in box.json("rounds")["rounds"]):
            box.evh("round-close", "--conclusion", f"Done {chance.random()}")
        else:
            box.evh("round-open", "--from", "r1")

    steps = [
        lambda: box.answer(chance.choice("abc"), right(chance.randrange(11), 10)),
        lambda: rescore_with(box, chance.randrange(3)),
        lambda: box.evh("promote", "--arm", "a"),
        lambda: box.evh("retire", "--arm", "b", *chance.choice([(), ("--undo",)])),
        turn_the_round,
    ]
    begin(box, formats["main"])
    for branch in ("left", "right"):
        start_branch(box, branch, formats)
        for step in chance.choices(steps, k=6):
            clock.offset = timedelta(hours=chance.randint(-12, 12))
            step()
        box.commit()
    assert merged_both_ways(box)[2]["errors"] == []
    clear_divergences(box)
    assert "diverged" not in codes(box.view()["notes"])
