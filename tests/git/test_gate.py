from xml.etree import ElementTree

import pytest
from gate_branch import refusals
from sandbox import codes, right
from stories import CORRECT, HOSTILE, LENIENT, paste, running, two_arms

PAID = """
    from evh import Output

    def run(item, config):
        return Output("yes", cost_usd=config["cost"])
"""


def against_base(box, before, after, settings=CORRECT):
    box.goal(items=len(before), settings=settings)
    box.answer("a", before, "--commit")
    box.answer("a", after)
    done = box.evh("gate", "--base", "HEAD", "--json", code=None)
    assert done.code == {"pass": 0, "regression": 1, "undecided": 2}[done.json["verdict"]]
    (check,) = done.json["checks"]
    return done.json["verdict"], [reason for axis in check["axes"] for reason in axis["reasons"]]


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("before", "after", "keys", "verdict", "reason"),
    [
        (right(8, 10), right(10, 10), "", "pass", None),
        (right(8, 10), right(7, 10), "", "pass", None),
        (right(8, 10), right(6, 10), "", "regression", "worse by 0.2, and the threshold is 0.1"),
        (right(8, 10), right(6, 10), "threshold = 0.25", "pass", None),
        (right(8, 10), right(7, 10), "threshold = 0", "regression", "threshold is 0"),
        (right(90, 100), right(84, 100), "", "regression", "finds it worse (p = 0.031)"),
        (right(90, 100), right(85, 100), "", "pass", None),
        (right(8, 10), right(7, 10), "limit = 0.75", "regression", "newly breaks its limit"),
        (right(7, 10), right(6, 10), "limit = 0.75", "pass", None),
        (right(2, 10), right(5, 10), 'better = "lower"', "regression", "worse by 0.3"),
        (right(8, 10), [*right(9, 9), None], "", "undecided", "the arm has 1 gap"),
        (right(8, 10), right(9, 9), "", "undecided", "the arm has 1 gap"),
        ([*right(8, 9), None], right(10, 10), "", "undecided", "its reference has 1 gap"),
    ],
)
def test_when_an_axis_regresses(box, before, after, keys, verdict, reason):
    found, reasons = against_base(box, before, after, CORRECT + keys)
    assert found == verdict
    assert [reason in each for each in reasons] == ([True] if reason else [])


def test_only_axes_gate(box):
    scorer = "def score(item, output):\n    return {'correct': True, 'short': len(output) < 3}\n"
    box.goal(scorer=scorer)
    box.answer("a", right(0, 10), "--commit")
    box.answer("a", right(10, 10))
    assert box.json("gate", "--base", "HEAD")["verdict"] == "pass"


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("keys", "code"), [("", 0), ("threshold = 0.5", 1), ("limit = 1.5", 1), ("limit = 3", 0)]
)
def test_cost_gates_only_on_what_the_goal_sets(box, keys, code):
    box.write("paid.py", PAID)
    for cost in (1, 2):
        box.commit()
        arm = f'[arms.a]\nadapter = "paid.py"\nconfig = {{ cost = {cost} }}\n'
        box.goal(settings=f'{CORRECT}[[axis]]\nmeasure = "cost_usd"\n{keys}\n{arm}')
        box.evh("run")
    box.evh("gate", "--base", "HEAD", code=code)


@pytest.mark.slow
def test_an_arm_is_held_against_the_pinned_baseline_not_its_rivals(box):
    two_arms(box)
    assert codes(box.json("gate", "--arm", "b", code=2)["refusals"]) == ["no-baseline"]
    box.evh("promote", "--arm", "a")
    box.evh("gate", "--arm", "b", code=1)
    box.answer("a", right(1, 10))
    box.answer("c", right(10, 10))
    box.evh("gate", "--arm", "a", code=1)
    box.answer("b", right(6, 10))
    box.evh("gate", "--arm", "b", code=0)


def test_with_neither_flag_it_is_undecided(box):
    assert two_arms(box).error("gate")["code"] == "usage"


@pytest.mark.slow
def test_a_change_of_scoring_alone_passes_once_it_is_stored(box):
    box.goal(scorer=LENIENT)
    box.answer("a", ["YES"] * 10, "--commit")
    box.goal()
    (refusal,) = refusals(box.json("gate", "--base", "HEAD", code=2))
    assert refusal["code"] == "stale"
    paste(box, refusal["fix"])
    (check,) = box.json("gate", "--base", "HEAD")["checks"]
    assert check["axes"][0]["reference"]["value"] == check["axes"][0]["candidate"]["value"] == 0


def test_a_fix_that_many_arms_share_is_said_once(box):
    two_arms(box).commit()
    box.write("scorers/g.py", LENIENT)
    said = box.evh("gate", "--base", "HEAD", "--format", "markdown", code=2).out
    assert (said.count("evh rescore --goal g --base HEAD"), "1 more like it" in said) == (1, True)


@pytest.mark.slow
def test_a_softer_scorer_cannot_hide_worse_outputs(box):
    box.goal()
    box.answer("a", ["yes"] * 5 + ["YES"] * 5, "--commit")
    box.write("scorers/g.py", LENIENT)
    box.answer("a", right(6, 10))
    (refusal,) = refusals(box.json("gate", "--base", "HEAD", code=2))
    assert (refusal["code"], refusal["fix"]) == (
        "mixed-scorers",
        "evh rescore --goal g --base HEAD",
    )
    paste(box, refusal["fix"])
    box.evh("gate", "--base", "HEAD", code=1)


def test_a_misspelt_measure_is_never_approval(box):
    two_arms(box).commit()
    box.edit("data/goals/g.toml", '"correct"', '"corect"')
    (refusal,) = box.json("gate", "--base", "HEAD", code=2)["refusals"]
    assert (refusal["code"], refusal["fix"]) == ("unknown-measure", "did you mean 'correct'?")


@pytest.mark.slow
def test_a_changed_arm_that_was_not_run_again_is_stale(box):
    box.evh("init")
    box.evh("run", "--commit")
    box.edit("data/goals/starter.toml", "negation = true", "negation = false")
    (refusal,) = refusals(box.json("gate", "--base", "HEAD", code=2))
    assert refusal["code"] == "stale"
    paste(box, refusal["fix"])
    box.evh("gate", "--base", "HEAD", code=1)


def test_new_and_retired_arms_are_not_gated_and_none_at_all_is_undecided(box):
    empty = box.commit()
    two_arms(box).commit()
    assert codes(box.json("gate", "--base", empty, code=2)["refusals"]) == ["no-baseline"]
    box.answer("b", right(0, 10))
    box.evh("retire", "--arm", "b", "--why", "Given up")
    box.answer("c", right(0, 10))
    reply = box.json("gate", "--base", "HEAD")
    assert ([check["arm"] for check in reply["checks"]], codes(reply["notes"])) == (
        ["a"],
        ["new-arm"],
    )


def test_items_that_the_base_lacked_are_left_out_and_counted(box):
    box.goal()
    box.answer("a", right(8, 10), "--commit")
    box.goal(items=14)
    box.answer("a", right(8, 14))
    reply = box.json("gate", "--base", "HEAD")
    assert (reply["checks"][0]["axes"][0]["test"]["n"], codes(reply["notes"])) == (
        10,
        ["new-items"],
    )


def test_a_base_that_has_the_runs_but_not_their_dataset_is_gated(box):
    two_arms(box).write(".gitignore", "data/datasets/\n")
    box.commit()
    box.answer("a", right(1, 10))
    box.evh("gate", "--base", "HEAD", code=1)


@pytest.mark.slow
def test_a_regression_outranks_an_undecided_arm(box):
    two_arms(box).commit()
    box.answer("b", [None, *right(9, 9)])
    said = box.evh("gate", "--base", "HEAD", code=2).out
    paste(box, said.splitlines()[-1])
    box.answer("a", right(1, 10))
    box.evh("gate", "--base", "HEAD", code=1)


def test_junit_has_a_case_for_each_axis_and_keeps_text_as_text(box):
    two_arms(box).answer(HOSTILE, right(9, 10))
    box.commit()
    box.answer(HOSTILE, right(1, 10))
    box.answer("b", [None, *right(9, 9)])
    box.evh("gate", "--base", "HEAD", "--junit", "out/gate.xml", code=1)
    (suite,) = ElementTree.parse(box.root / "out/gate.xml").getroot()
    assert [suite.get(count) for count in ("tests", "failures", "errors")] == ["3", "1", "1"]
    outcomes = {case.get("name")[:20]: [child.tag for child in case] for case in suite}
    assert outcomes == {"a: correct": [], "b: correct": ["error"], HOSTILE[:20]: ["failure"]}

    box.evh("gate", "--base", "nowhere", "--junit", "out/gate.xml", code=2)
    assert ElementTree.parse(box.root / "out/gate.xml").getroot()[0].get("errors") == "1"


@pytest.mark.slow
def test_another_dataset_is_compared_only_under_the_same_labels(box):
    running(box, {"a": right(4, 4)}).evh("run", "--commit")
    paste(box, "sed '1,2s/yes/no/' data/datasets/g.jsonl > data/datasets/h.jsonl")
    box.edit("data/goals/g.toml", 'dataset = "g"', 'dataset = "h"')
    box.evh("run")
    (refusal,) = refusals(box.json("gate", "--base", "HEAD", code=2))
    assert refusal["code"] == "mixed-references"
    paste(box, "cp data/datasets/h.jsonl data/datasets/g.jsonl")
    paste(box, refusal["fix"].partition("then: ")[2])
    box.evh("gate", "--base", "HEAD")


@pytest.mark.sweep
@pytest.mark.parametrize(("output", "verdict"), [("no", "pass"), (None, "undecided")])
def test_a_new_item_breaks_no_limit_but_may_not_be_a_gap(box, output, verdict):
    box.goal(4, f"{CORRECT}limit = 0.9\n")
    box.answer("a", right(4, 4), "--commit")
    box.goal(5, f"{CORRECT}limit = 0.9\n")
    box.answer("a", [*right(4, 4), output])
    reply = box.json("gate", "--base", "HEAD", code=None)
    candidate = reply["checks"][0]["axes"][0]["candidate"]
    assert (reply["verdict"], candidate["value"], candidate["n"]) == (verdict, 1, 4)


@pytest.mark.slow
def test_a_goal_or_an_arm_does_not_leave_the_gate_unseen(box):
    box.goal(name="h")
    box.answer("c", right(5, 10), goal="h")
    running(box, {"a": right(4, 4)}).evh("run")
    box.commit()
    box.edit("data/goals/g.toml", "arms.a", "arms.b")
    box.git("rm", "-q", "data/goals/h.toml")
    reply = box.json("gate", "--base", "HEAD", code=2)
    assert (codes(reply["refusals"]), codes(reply["notes"])) == (["missing-goal"], ["arm-gone"])
    box.git("checkout", "HEAD", "data/goals/h.toml")
    paste(box, reply["refusals"][0]["fix"].partition("first: ")[2])
    box.git("rm", "-q", "data/goals/h.toml")
    box.evh("gate", "--base", "HEAD")


def test_a_baseline_that_lacks_new_items_names_promote(box):
    running(box, {"a": right(4, 4)}).evh("run")
    box.evh("promote", "--arm", "a")
    running(box, {"a": right(5, 5)}).evh("run")
    assert "evh promote --goal g --arm a" in " ".join(
        box.evh("gate", "--arm", "a", code=2).out.split()
    )
