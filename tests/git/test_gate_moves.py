"""What a branch can do beside changing outputs, and that none of it hides a fall."""

from xml.etree import ElementTree

import pytest
from gate_branch import FALLEN, GOOD, Branch, leave_out_new_runs, refusals
from sandbox import codes, right
from stories import CORRECT, HOSTILE, LENIENT, ones, ready, running

GOAL, DATASET = "data/goals/g.toml", "data/datasets/g.jsonl"


@pytest.fixture
def branch(box):
    return Branch(box).begin()


def good_main(box, settings=CORRECT, items=20):
    box.goal(items, settings)
    box.answer("a", right(items * 9 // 10, items))
    box.evh("promote", "--arm", "a")
    box.commit()
    return box


def check_of(reply, arm):
    (check,) = (each for each in reply["checks"] if each["arm"] == arm)
    return check


def values(check):
    return [check["axes"][0][side]["value"] for side in ("reference", "candidate")]


def relabel(box, labels, items=20):
    """`labels` has the new label of each item that changes. None deletes the item."""
    rows = (
        {"id": f"i{n}", "input": f"q{n}", "expected": labels.get(n, "yes")} for n in range(items)
    )
    box.write_rows(DATASET, (row for row in rows if row["expected"]))


both_gates = pytest.mark.parametrize("flags", [("--base", "HEAD"), ("--arm", "a")], ids=" ".join)


@pytest.mark.sweep
@pytest.mark.parametrize("way", ["by_grid", "by_rename"])
@pytest.mark.parametrize(("quality", "verdict"), [(FALLEN, "regression"), (1, "pass")])
def test_a_successor_is_held_against_the_arm_that_left(branch, way, quality, verdict):
    getattr(branch, way)(quality)
    for reply in (branch.gate(), branch.settled()):
        check = check_of(reply, branch.arm)
        assert (reply["verdict"], check["held_as"]) == (verdict, "successor")
        assert (check["reference_arm"], values(check)) == ("m/model=a", [GOOD, quality])


def test_taking_a_loser_out_too_does_not_hide_a_worse_swap(box):
    running(box, {"best": right(20, 20), "near": right(19, 20), "poor": right(2, 20)}).evh("run")
    base = box.commit()
    running(box, {"new": right(10, 20), "near": right(19, 20)}).evh("run")
    check = check_of(box.json("gate", "--base", base, code=1), "new")
    assert (check["reference_arm"], check["verdict"]) == ("best", "regression")


@pytest.mark.slow
def test_a_successor_that_was_not_run_is_undecided(branch):
    branch.model, branch.world["b"] = "b", FALLEN
    branch.save()
    assert codes(refusals(branch.gate())) == ["missing-run"]
    assert branch.settled()["verdict"] == "regression"


@pytest.mark.slow
def test_going_back_to_an_arm_that_main_had_left_is_gated(branch):
    branch.by_grid(1)
    base = branch.box.commit()
    branch.model = "a"
    branch.axis["threshold"] = 0.05
    branch.save()
    reply = branch.gate("--base", base)
    assert (reply["verdict"], values(check_of(reply, "m/model=a"))) == ("regression", [1, GOOD])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("after", "code", "held"),
    [
        ({"c": 2, "d": 4}, 1, "d"),
        ({"c": 2, "d": 10}, 0, "d"),
        ({"b": 5}, 1, "b"),
        ({"b": 5, "c": 2, "d": 3}, 1, "b"),
    ],
)
def test_where_several_arms_came_or_left_the_recommended_are_compared(box, after, code, held):
    running(box, {"a": right(9, 10), "b": right(5, 10)}).evh("run")
    box.commit()
    running(box, {arm: right(count, 10) for arm, count in after.items()}).evh("run")
    checks = box.json("gate", "--base", "HEAD", code=code)["checks"]
    pairs = [(c["arm"], c["reference_arm"]) for c in checks if c["held_as"] == "recommended"]
    assert pairs == [(held, "a")]


def test_retiring_the_best_arm_passes_only_as_a_step_of_its_own(box):
    good_main(box).answer("b", right(10, 20), "--commit")
    box.evh("retire", "--arm", "a", "--why", "Given up")
    assert box.json("gate", "--base", "HEAD")["not_compared"] == ["g: retired by this change: a"]
    box.answer("a", right(5, 20))
    reply = box.json("gate", "--base", "HEAD", code=1)
    assert [values(c) for c in reply["checks"] if c["held_as"] == "recommended"] == [[0.9, 0.5]]
    assert reply["not_compared"] == ["g: run again, and then retired: a"]


@pytest.mark.slow
def test_an_arm_that_gave_the_same_outputs_again_may_be_retired(branch):
    branch.by_again(GOOD)
    assert branch.make("retire").gate()["verdict"] == "pass"


@pytest.mark.slow
def test_retiring_an_arm_and_its_fallen_successor_does_not_pass(branch):
    branch.by_grid(FALLEN)
    assert branch.make("retire").settled()["verdict"] == "regression"


@pytest.mark.slow
def test_the_base_terms_need_no_text(box):
    box.write("evh.toml", 'store = "data"\nformat = 2\n')
    good_main(box)
    relabel(box, dict.fromkeys(range(5, 18), "no"))
    box.answer("a", right(5, 20))
    box.evh("rescore", "--base", "HEAD")
    texts = box.files("data/**/text-*.jsonl")
    assert texts
    for path in texts:
        (box.root / path).unlink()
    box.damaged = True
    assert codes(refusals(box.json("gate", "--base", "HEAD", code=2))) == ["labels-changed"]


def test_an_arm_that_was_promoted_over_a_better_baseline_says_so(box):
    good_main(box).answer("a", right(5, 20))
    box.evh("promote", "--arm", "a")
    box.evh("gate", "--base", "HEAD", code=1)
    reply = box.json("gate", "--arm", "a")
    assert reply["checks"][0]["same_run"]
    assert "until this very run was promoted" in reply["changed"][0]


@pytest.mark.slow
def test_another_goal_does_not_carry_one_whose_fallen_arm_is_retired_or_renamed(box):
    box.goal(name="other")
    box.answer("x", right(5, 10), goal="other")
    good_main(box).answer("a", right(5, 20))
    box.evh("retire", "--goal", "g", "--arm", "a", "--why", "Given up")
    assert codes(box.json("gate", "--base", "HEAD", code=2)["refusals"]) == ["missing-run"]
    box.git("mv", GOAL, "data/goals/h.toml")
    box.answer("a", right(5, 20), goal="h")
    assert codes(box.json("gate", "--base", "HEAD", code=2)["refusals"]) == ["missing-goal"]
    box.answer("a", right(18, 20), goal="h")
    box.evh("gate", "--base", "HEAD")


@pytest.mark.slow
def test_the_base_has_only_the_passes_that_it_had(branch):
    branch.world["a"] = FALLEN
    branch.run("--repeats", 3)
    for flags in ((), ("--arm", branch.arm)):
        check = check_of(branch.gate(*flags), branch.arm)
        assert (check["verdict"], values(check)) == ("regression", [GOOD, FALLEN])
        assert (check["reference_passes"], check["passes"]) == (1, 2)
    branch.promote()
    assert check_of(branch.gate("--arm", branch.arm), branch.arm)["reference_passes"] == 3


@pytest.mark.sweep
@both_gates
@pytest.mark.parametrize(
    ("before", "after", "falls_to", "rule"),
    [
        ("", "threshold = 0.5", 14, "correct.threshold"),
        ("limit = 0.9", "limit = 0.5", 17, "correct.limit"),
        ("", 'better = "lower"', 5, "correct.better"),
        ("", 'aggregate = "p95"', 5, "correct.aggregate"),
        ('[gate]\nrule = "evidence"', "", 17, "gate.rule"),
    ],
)
def test_a_fall_is_judged_by_the_rules_that_it_began_under(
    box, flags, before, after, falls_to, rule
):
    good_main(box, CORRECT + before).goal(20, CORRECT + after)
    alone = box.json("gate", "--base", "HEAD")
    assert [change["rule"] for change in alone["rule_changes"]["g"]] == [rule]
    assert alone["changed"][0].startswith(f"g: {rule} was ")
    box.answer("a", right(falls_to, 20))
    code = None if "p95" in after else 2
    reply = box.json("gate", *flags, code=code)
    assert codes(refusals(reply)) == ["rules-changed"]


@pytest.mark.slow
def test_rules_that_were_committed_before_the_run_are_agreed(box):
    good_main(box).goal(20, f"{CORRECT}threshold = 0.5")
    box.commit()
    box.answer("a", right(14, 20))
    box.evh("gate", "--base", "HEAD")
    box.evh("gate", "--arm", "a")
    box.commit()
    box.evh("gate", "--arm", "a")
    box.evh("gate", "--base", "HEAD~2", code=2)


CLASSES = """
    from evh import Classes

    def score(item, output):
        return {"correct": Classes(output, item.expected), "said": True}
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "after",
    ['measure = "correct"\naggregate = "recall"\npositive = "no"', 'measure = "said"'],
    ids=["positive", "axis"],
)
def test_another_class_or_axis_does_not_hide_a_fall(box, after):
    box.goal(20, f'{CORRECT}aggregate = "recall"\npositive = "yes"', CLASSES)
    relabel(box, dict.fromkeys(range(15, 20), "no"))
    box.answer("a", right(15, 20), "--commit")
    box.answer("a", right(5, 20))
    box.edit(GOAL, 'measure = "correct"\naggregate = "recall"\npositive = "yes"', after)
    assert codes(refusals(box.json("gate", "--base", "HEAD", code=2))) == ["rules-changed"]


@pytest.mark.slow
def test_a_new_baseline_is_a_change_of_rules_where_it_is_a_limit(box):
    good_main(box, f'{CORRECT}limit = "baseline"\nthreshold = 0.5').answer("b", right(14, 20))
    box.commit()
    box.answer("b", right(11, 20))
    box.evh("gate", "--base", "HEAD", code=1)
    box.evh("promote", "--arm", "b")
    reply = box.json("gate", "--base", "HEAD", code=2)
    assert codes(refusals(reply)) == ["rules-changed"]
    assert reply["rule_changes"]["g"][0]["rule"] == "baseline"


@pytest.mark.sweep
@both_gates
def test_items_that_left_are_checked_from_the_outputs_that_the_branch_has(box, flags):
    good_main(box).answer("a", right(5, 20))
    relabel(box, dict.fromkeys(range(5, 18)))
    box.evh("rescore", "--base", "HEAD")
    (check,) = box.json("gate", *flags, code=1)["checks"]
    assert (values(check), check["items_left"], check["items_recovered"]) == ([0.9, 0.25], 13, 13)


@pytest.mark.slow
@pytest.mark.parametrize("move", ["delete_failing", "edit_failing"])
def test_outputs_and_items_may_not_change_in_one_step(branch, move):
    reply = branch.make(move).settled()
    assert reply["verdict"] == "pass"
    assert any("26 items that left the dataset" in each for each in reply["not_compared"])
    branch.by_config(FALLEN)
    assert codes(refusals(branch.settled())) == ["items-left"]


@pytest.mark.slow
def test_items_too_few_to_turn_the_verdict_may_leave_with_new_outputs(branch):
    del branch.items[0]
    branch.by_config(1)
    assert branch.settled()["verdict"] == "pass"


@pytest.mark.sweep
@pytest.mark.parametrize("label", ["no", "neither"])
@pytest.mark.parametrize("labels_first", [False, True])
def test_a_verdict_that_turns_on_new_labels_says_so(box, label, labels_first):
    good_main(box)
    if not labels_first:
        box.answer("a", right(5, 20))
    relabel(box, dict.fromkeys(range(5, 18), label))
    if labels_first:
        box.evh("rescore")
        assert box.json("gate", "--base", "HEAD")["changed"][0].startswith("g: 13 expected values")
        box.answer("a", right(5, 20))
    box.evh("rescore", "--base", "HEAD")
    (refusal,) = refusals(box.json("gate", "--base", "HEAD", code=2))
    assert refusal["code"] == "labels-changed"
    assert "13 expected values changed, and the verdict turns on" in refusal["message"]


@pytest.mark.slow
def test_labels_and_meta_that_do_not_turn_the_verdict_may_change_with_outputs(box):
    good_main(box)
    relabel(box, {0: "no"})
    box.edit(DATASET, '"expected"', '"topic": "new", "expected"')
    box.answer("a", ["no", *right(10, 10), "no", "no", *right(7, 7)])
    box.evh("rescore", "--base", "HEAD")
    assert box.json("gate", "--base", "HEAD")["checks"][0]["labels_changed"] == 1


@pytest.mark.sweep
@both_gates
def test_a_scorer_that_forgives_the_fall_does_not_pass_it(box, flags):
    good_main(box).answer("a", ["yes"] * 5 + ["YES"] * 13 + ["no"] * 2)
    box.write("scorers/g.py", LENIENT)
    box.evh("rescore", "--base", "HEAD")
    assert codes(refusals(box.json("gate", *flags, code=2))) == ["scorer-changed"]


@pytest.mark.sweep
@both_gates
def test_a_scorer_softened_before_the_fall_does_not_pass_it(box, flags):
    good_main(box, items=40)
    box.edit("scorers/g.py", "output == item.expected", "item.id != 'i39'")
    box.answer("a", right(10, 40))
    box.evh("rescore", "--base", "HEAD")
    assert codes(refusals(box.json("gate", *flags, code=2))) == ["scorer-changed"]


@pytest.mark.slow
def test_a_measure_may_be_renamed_as_the_arm_improves(box):
    good_main(box).answer("a", right(19, 20))
    for path in (GOAL, "scorers/g.py"):
        box.edit(path, "correct", "right")
    (refusal,) = box.json("gate", "--base", "HEAD", code=2)["refusals"]
    assert (refusal["code"], refusal["fix"]) == ("unknown-measure", "evh rescore --goal g")
    box.evh("rescore", "--base", "HEAD")
    box.evh("gate", "--base", "HEAD")


@pytest.mark.sweep
@pytest.mark.parametrize(("left", "code"), [(1, 0), (2, 2)])
def test_a_few_items_may_leave_where_a_measure_has_no_worst_value(box, left, code):
    size = "def score(item, output):\n    return {'size': len(output)}\n"
    box.goal(20, '[[axis]]\nmeasure = "size"\nbetter = "lower"\n', size)
    box.answer("a", ["long"] * 20)
    box.commit()
    relabel(box, dict.fromkeys(range(20 - left, 20)))
    box.answer("a", ["ok"] * (20 - left))
    box.evh("rescore", "--base", "HEAD")
    box.evh("gate", "--base", "HEAD", code=code)


@pytest.mark.slow
def test_items_with_other_ids_are_not_sent_to_a_rescore(branch):
    for item in branch.items:
        item["id"] = "j" + item["id"][1:]
    branch.run()
    assert set(codes(refusals(branch.settled()))) == {"no-shared-items"}


@pytest.mark.sweep
@pytest.mark.parametrize("path", [GOAL, DATASET])
def test_a_fault_in_the_bases_file_is_said_to_be_there(box, path):
    sound = (good_main(box).root / path).read_text()
    box.write(path, sound + "oops =\n")
    box.commit()
    box.write(path, sound)
    (refusal,) = box.json("gate", "--base", "HEAD", code=2)["refusals"]
    assert refusal["message"].startswith(f"at HEAD, {path}")


def test_gaps_of_the_base_are_to_be_filled_there(box):
    good_main(box).answer("a", [None, *right(18, 19)])
    box.commit()
    box.answer("a", right(19, 20))
    assert "fill them on HEAD" in box.evh("gate", "--base", "HEAD", code=2).out


@pytest.mark.slow
def test_a_scorer_may_change_with_outputs_that_it_does_not_rescue(box):
    good_main(box).write("scorers/g.py", LENIENT)
    box.answer("a", ["Yes"] * 19 + ["no"])
    box.evh("rescore", "--base", "HEAD")
    assert box.json("gate", "--base", "HEAD")["checks"][0]["scorer_changed"]


@pytest.mark.slow
def test_a_failed_attempt_stops_the_gate_until_it_is_made_good(branch):
    branch.by_outage(FALLEN)
    for flags in ((), ("--arm", branch.arm)):
        assert codes(refusals(branch.gate(*flags))) == ["unfinished-run"]
    assert branch.make("retire").gate()["verdict"] == "regression"
    branch.box.evh("retire", "--arm", branch.arm, "--undo")
    branch.world["a"] = GOOD
    branch.save()
    assert branch.settled()["verdict"] == "pass"


@pytest.mark.slow
def test_a_run_that_resolve_put_aside_still_counts(branch):
    branch.by_resolving(FALLEN)
    assert codes(refusals(branch.gate())) == ["overruled-run"]
    assert branch.settled()["verdict"] == "regression"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("way", "code"), [("by_repeats", "overruled-run"), ("by_outage", "unfinished-run")]
)
def test_outputs_that_a_new_dataset_takes_over_hide_no_later_try(branch, way, code):
    getattr(branch, way)(FALLEN)
    branch.make("copy_dataset").box.evh("run")
    reply = branch.gate()
    assert (codes(refusals(reply)), check_of(reply, "spare")["same_run"]) == ([code], True)


def test_a_sparse_checkout_is_named(box):
    good_main(box).git("switch", "-qc", "change")
    box.answer("a", right(5, 20))
    leave_out_new_runs(box)
    box.evh("validate", "--fix", "--base", "main", code=None)
    for flags in (("--base", "main"), ("--arm", "a")):
        assert codes(box.json("gate", *flags, code=2)["refusals"]) == ["sparse-checkout"]
        box.evh("gate", *flags, "--at", "HEAD", code=1)
    box.git("sparse-checkout", "disable")


def test_tries_are_counted_and_pooled(box):
    good_main(box)
    for count in (10, 12, 17):
        box.answer("a", right(count, 20))
    reply = box.json("gate", "--base", "HEAD")
    (check,) = reply["checks"]
    assert (check["tries"], check["axes"][0]["pooled"]["value"]) == (3, pytest.approx(0.65))
    assert "one of 3 tries, pooled: correct 0.650" in reply["compared"][0]
    assert codes(reply["notes"]) == ["several-tries"]


def test_a_pass_says_how_little_it_rests_on(box):
    box.goal(1)
    box.answer("a", ["no"], "--commit")
    assert "the same run on both sides" in box.json("gate", "--base", "HEAD")["compared"][0]
    box.answer("a", ["nope"])
    assert box.json("gate", "--base", "HEAD")["compared"] == [
        "g: a against its earlier run; 1 item; "
        "a drop of up to 0.653 in correct could have been missed"
    ]


def test_every_form_ends_with_the_account(box):
    good_main(box).answer(HOSTILE, right(1, 20))
    box.answer("a", right(19, 20))
    text = box.evh("gate", "--base", "HEAD", "--junit", "gate.xml").out
    comment = box.evh("gate", "--base", "HEAD", "--format", "markdown").out
    parser = ElementTree.XMLParser(target=ElementTree.TreeBuilder(insert_comments=True))
    report = ElementTree.parse(box.root / "gate.xml", parser).getroot()[0][-1].text
    for said in (text, comment, report):
        compared, _, rest = said.partition("Compared")[2].partition("Not compared")
        assert "a against its earlier run; 20 items" in compared
        assert "new, with no earlier run" in rest
        assert "\x1b" not in said
    assert "<img" not in comment.partition("Compared")[2]
    box.evh("gate", "--base", "nowhere", "--junit", "gate.xml", code=2)
    assert (
        "Compared:\n- nothing\nNot compared:\n- unknown-rev" in (box.root / "gate.xml").read_text()
    )


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("before", "after", "threshold", "verdict"),
    [
        ([20, 90, 50, 70], [20, 88.4, 50, 70], 7, "pass"),
        ([20, 90, 50, 70], [20, 50, 50, 70], 7, "regression"),
        ([80] * 4, [80, 78.4, 80, 80], 8, "pass"),
        ([0.4, 0.5, 0.5, 0.5], [0.4, 0.2, 0.5, 0.5], 0.1, "pass"),
        (ones(2, 4), [-30, 1, 0, 0], 0.1, "regression"),
    ],
)
def test_the_default_threshold_is_a_tenth_of_the_bases_scale(
    box, before, after, threshold, verdict
):
    ready(box, CORRECT, {"a": {"correct": before}})
    box.commit()
    ready(box, CORRECT, {"a": {"correct": after}})
    (axis,) = box.json("gate", "--base", "HEAD", code=None)["checks"][0]["axes"]
    assert (axis["threshold"], axis["verdict"]) == (pytest.approx(threshold), verdict)
