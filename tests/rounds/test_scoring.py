"""A round under a scorer that changes."""

import pytest
from sandbox import EXACT, arms_of, codes, right, values_of
from stories import CORRECT, LENIENT, last_round, passes, paste, running, two_arms

CONTRARY = EXACT.replace("==", "!=")


def test_a_rescore_takes_own_and_carried_arms_their_repeats_and_the_baseline(box):
    two_arms(box).answer("outside", right(5, 10))
    box.evh("promote", "--arm", "b")
    box.evh("round-open", "--adopt", "--keep", "a")
    passes(box, "own", right(3, 10), right(2, 10))
    box.write("scorers/g.py", LENIENT)
    preview = box.json("score-preview", "--round", "r1")
    reply = box.json("rescore", "--round", "r1", "--why", "Any case")
    assert sorted(moved["arm"] for moved in reply["moved"]) == ["a", "b", "own", "own"]

    shown = last_round(box)
    (entry,) = shown["scoring"]
    assert (entry["scorer"], entry["why"], entry["written"]) == (
        reply["scorer"],
        "Any case",
        reply["written"],
    )
    assert reply["entry"].startswith("data/rounds/g/r1/scoring-")
    assert shown["opened_with"] != shown["scorer"] == reply["scorer"]
    assert values_of(shown["evidence"]) == values_of(preview["after"]) == {"a": 0.8, "own": 0.25}
    assert preview["would_write"] == 4

    again = box.json("rescore", "--round", "r1")
    assert (again["written"], again["entry"]) == ([], None)


def test_a_closed_round_keeps_its_conclusion_beside_what_it_now_reads(box):
    two_arms(box).evh("round-open", "--adopt")
    box.evh("round-close", "--conclusion", "a wins")
    concluded = last_round(box)["concluded"]
    box.write("scorers/g.py", CONTRARY)
    new = box.json("rescore", "--round", "r1", "--why", "The other way")["scorer"]
    shown = last_round(box)
    assert (shown["status"], shown["concluded"], shown["rescored"]) == ("closed", concluded, 2)
    said = box.evh("rounds").out
    for line in (
        f"with {new[:12]}: 2 runs.\n  - The other way\n",
        f"under {concluded['scorers'][0][:12]}, with a leading.\n  - a wins\n",
        f"Now read with {new[:12]}; 2 of 2 arms from a re-score.",
        "b leads on correct",
    ):
        assert line in said


@pytest.mark.slow
def test_goals_and_rounds_never_give_two_numbers_for_one_run(box):
    def numbers():
        rounds = [each["evidence"] for each in box.json("rounds")["rounds"]]
        arms = [arm for view in (box.view(), *rounds) for arm in view["arms"]]
        seen = {(arm["run"], arm["measures"]["correct"]["value"]) for arm in arms}
        assert len(seen) == len(dict(seen)) < len(arms)
        return sorted(value for _, value in seen)

    two_arms(box).evh("round-open", "--adopt")
    box.evh("round-close", "--conclusion", "Done")
    box.evh("round-open", "--from", "r1", "--keep", "a")
    for scorer, words, expected in (
        (LENIENT, "rescore --round r2", [0.4, 0.8]),
        (CONTRARY, "rescore --round r1", [0.4, 0.6]),
        (LENIENT, "rescore", [0.6, 0.8]),
        (EXACT, "rescore --arm b", [0.4, 0.8]),
    ):
        box.write("scorers/g.py", scorer)
        box.evh(*words.split())
        assert numbers() == expected


def test_a_repeat_added_after_a_rescore_does_not_bring_the_old_scores_back(box):
    running(box, {"a": ["YES"] * 8 + ["no"] * 2}).evh("round-open")
    box.evh("run")
    box.write("scorers/g.py", LENIENT)
    box.evh("rescore", "--round", "r1")
    box.evh("run", "--repeats", "2")
    for view in (box.view(), last_round(box)["evidence"]):
        assert (values_of(view), view["arms"][0]["passes"], view["notes"]) == ({"a": 0.8}, 2, [])


@pytest.mark.slow
def test_validate_notes_a_mixed_round_with_scorers_arms_and_the_fix(box):
    two_arms(box).evh("round-open", "--adopt")
    box.write("scorers/g.py", LENIENT)
    box.answer("c", right(5, 10))
    box.evh("round-close", "--conclusion", "Done")
    arms = arms_of(box.view())
    (note,) = (note for note in box.json("validate")["notes"] if note["message"].startswith("g r1"))
    assert note == {
        "code": "mixed-scorers",
        "message": (
            f"g r1: the arms carry 2 scorers: {arms['a']['scorer'][:12]} (a, b); "
            f"{arms['c']['scorer'][:12]} (c)"
        ),
        "fix": "evh rescore --goal g --round r1",
    }
    box.evh("validate", "--strict", code=1)
    paste(box, note["fix"])
    box.evh("validate", "--strict")


@pytest.mark.slow
def test_different_adapters_own_scores_were_never_one_scorer(box):
    box.goal()
    for adapter, scorer in (("one.py", EXACT), ("two.py", LENIENT)):
        box.write(adapter, f"def run(item, config):\n    return 'YES'\n\n{scorer}")
    arms = 'arms.a.adapter = "one.py"\narms.b.adapter = "two.py"\narms.c.adapter = "one.py"\n'
    box.write("data/goals/g.toml", f'dataset = "g"\n{arms}{CORRECT}')
    box.evh("round-open")
    box.evh("run")
    box.evh("validate", "--strict")
    assert (last_round(box)["scorer"], box.view()["decision"]["provisional"]) == (None, False)

    box.edit("one.py", "==", "!=")
    box.evh("rescore", "--arm", "a")
    assert "mixed-scorers" in codes(last_round(box)["evidence"]["notes"])
    assert [moved["arm"] for moved in box.json("rescore", "--round", "r1")["moved"]] == ["c"]
    box.evh("validate", "--strict")
