"""Opening and closing rounds, and which arms they hold."""

import json

import pytest
from sandbox import arms_of, codes, right, values_of
from stories import LENIENT, last_round, one, running, two_arms


@pytest.fixture
def closed(box):
    two_arms(box).evh("round-open", "--adopt")
    box.evh("round-close", "--conclusion", "a leads")
    return box


def test_a_round_records_its_scorer_and_changes_and_owns_what_is_made_in_it(box):
    scorer = two_arms(box).view()["arms"][0]["scorer"]
    box.evh("round-open", "--change", "One", "--change", "Two")
    box.answer("c", right(5, 10))
    running(box, {"d": right(3, 10)}).evh("run")
    shown = last_round(box)
    assert [
        shown[key] for key in ("round", "status", "scorer", "changes", "carried", "concluded")
    ] == [*("r1", "open", scorer, ["One", "Two"], [], None)]
    assert values_of(shown["evidence"]) == {"c": 0.5, "d": 0.3}
    record = json.loads(one(box, "data/rounds/g/r1/open-*.json").read_bytes())
    assert (record["goal"], record["dataset"], record["scorer"]["id"]) == ("g", "g", scorer)


def test_a_second_round_cannot_open_while_one_is_open(box):
    two_arms(box).evh("round-open")
    error = box.error("round-open")
    assert (error["code"], error["fix"].split()[1]) == ("round-open", "round-close")


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("keep", "carried"),
    [
        ((), ["a", "b"]),
        (("all",), ["a", "b"]),
        (("none",), []),
        (("b",), ["b"]),
        (("b", "a"), ["a", "b"]),
    ],
)
def test_keep_says_which_arms_are_carried(closed, keep, carried):
    closed.evh("round-open", "--from", "r1", *(word for arm in keep for word in ("--keep", arm)))
    shown = last_round(closed)
    assert (shown["round"], shown["carried"], list(arms_of(shown["evidence"]))) == (
        "r2",
        carried,
        carried,
    )


def test_from_carries_the_arms_as_that_round_lists_them(closed):
    closed.evh("round-open", "--from", "r1", "--keep", "b")
    closed.answer("c", right(5, 10))
    closed.evh("round-close", "--conclusion", "c leads")
    closed.answer("c", right(9, 10))
    closed.evh("round-open", "--from", "r2")
    assert values_of(last_round(closed)["evidence"]) == {"c": 0.5, "b": 0.4}
    assert values_of(closed.view())["c"] == 0.9


def test_a_carried_arm_is_run_again_only_on_request_and_the_old_round_keeps_its_run(box):
    running(box, {"a": right(6, 10)}).evh("round-open")
    box.evh("run")
    box.evh("round-close", "--conclusion", "Done")
    running(box, {"a": right(9, 10)}).evh("round-open", "--from", "r1")
    box.evh("run")
    assert len(box.json("runs")["runs"]) == 1
    box.evh("run", "--arm", "a")
    arms = [each["evidence"]["arms"][0] for each in box.json("rounds")["rounds"]]
    assert [(arm["measures"]["correct"]["value"], arm["carried"]) for arm in arms] == [
        (0.6, False),
        (0.9, False),
    ]


def test_scoring_rescores_just_the_carried_arms_that_are_behind(closed):
    old = closed.view()["arms"][0]["scorer"]
    closed.answer("not-carried", ["YES"] * 10)
    closed.write("scorers/g.py", LENIENT)
    new = closed.json("rescore", "--arm", "b")["scorer"]
    reply = closed.json("round-open", "--from", "r1", "--change", "More", "--scoring", "Any case")
    assert [path.rpartition("/")[2].split("-")[0] for path in reply["written"]] == ["a", "open"]
    shown = last_round(closed)
    assert (shown["scorer"], shown["changes"]) == (new, ["More", "Any case"])
    assert [
        (s["arm"], s["before"], s["after"], s["scorer_before"], s["scorer_after"])
        for s in shown["shifts"]
    ] == [
        ("a", 0.6, 0.8, old, new),
        ("b", 0.6, 0.6, new, new),
    ]
    assert f"a 0.600 0.800 {old[:12]} {new[:12]}" in " ".join(closed.evh("rounds").out.split())


def test_scoring_takes_arms_on_older_labels_too(closed):
    closed.edit("data/datasets/g.jsonl", '"q9", "expected": "yes"', '"q9", "expected": "no"')
    closed.evh("round-open", "--from", "r1", "--scoring", "A wrong label")
    assert values_of(last_round(closed)["evidence"]) == {"a": 0.7, "b": 0.5}


def test_if_the_scorer_fails_the_round_does_not_open(closed):
    closed.write("scorers/g.py", "def score(item, output):\n    raise KeyError\n")
    stored = closed.files("data/r*/**/*")
    closed.error("round-open", "--from", "r1", "--scoring", "Broken")
    assert closed.files("data/r*/**/*") == stored


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("rescored", "notes"), [(["a"], ["mixed-scorers", "stale"]), ([], ["stale"])]
)
def test_without_scoring_a_round_that_would_be_mixed_opens_and_says_so(closed, rescored, notes):
    closed.write("scorers/g.py", LENIENT)
    for arm in rescored:
        closed.evh("rescore", "--arm", arm)
    reply = closed.json("round-open", "--from", "r1")
    assert (len(reply["written"]), codes(reply["notes"])) == (1, notes)
    assert {note["fix"] for note in reply["notes"]} == {"evh rescore --goal g --round r2"}


def test_adopt_takes_the_arms_of_the_goals_dataset_or_of_another(box):
    two_arms(box).write(
        "data/datasets/next.jsonl", (box.root / "data/datasets/g.jsonl").read_text()
    )
    box.edit("data/goals/g.toml", 'dataset = "g"', 'dataset = "next"')
    assert box.error("round-open", "--adopt")["code"] == "no-runs"
    box.answer("c", right(5, 10))
    box.evh("round-open", "--adopt", "--dataset", "g")
    assert (last_round(box)["carried"], last_round(box)["evidence"]["dataset"]) == (["a", "b"], "g")
    box.evh("round-close", "--conclusion", "Done")
    assert box.error("round-open", "--from", "r1")["code"] == "other-dataset"


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("round-open --adopt", "has-rounds"),
        ("round-open --adopt --from r1", "usage"),
        ("round-open --keep a", "usage"),
        ("round-open --from r1 --keep a --keep none", "usage"),
        ("round-open --from r1 --keep z", "unknown-arm"),
        ("round-open --from r7", "unknown-round"),
        ("round-open --dataset nowhere", "unknown-dataset"),
        ("round-close --conclusion Again", "no-open-round"),
        ("round-close --round r1 --conclusion Again", "round-closed"),
    ],
)
def test_what_is_refused_writes_nothing(closed, words, code):
    stored = closed.files("data/rounds/**/*")
    assert closed.error(*words.split())["code"] == code
    assert closed.files("data/rounds/**/*") == stored


def test_closing_pins_the_records_their_scorers_and_the_decision(box):
    two_arms(box).evh("round-open", "--adopt")
    box.write("scorers/g.py", LENIENT)
    box.evh("rescore", "--arm", "b")
    arms = box.view()["arms"]
    box.evh("round-close", "--conclusion", "Too early to say")
    record = json.loads(one(box, "data/rounds/g/r1/close-*.json").read_bytes())
    assert set(record["read"]) == {arm[key] for arm in arms for key in ("run", "record")}
    concluded = last_round(box)["concluded"]
    assert (concluded["conclusion"], set(concluded["scorers"])) == (
        "Too early to say",
        {arm["scorer"] for arm in arms},
    )
    assert [concluded["decision"][key] for key in ("leader", "contenders", "provisional")] == [
        "a",
        ["b"],
        True,
    ]
