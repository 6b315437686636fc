"""An axis's aggregate is what limits, decisions, comparisons and gates all go by."""

import pytest
from sandbox import arms_of, codes, right, values_of
from stories import passes, running

DELAY = "def score(item, output):\n    return {'delay': output}\n"
CLASSES = """
    from evh import Classes

    def score(item, output):
        return {"spam": Classes(output, item.id < "i2")}
"""
STEADY, SPIKY = [3] * 40, [1] * 26 + [50] * 14
# Items i0, i1 and i10 to i19 are spam: 12 of 100.
SPAM = [f"i{n}" < "i2" for n in range(100)]
NEVER, EAGER = [False] * 100, [spam or n >= 84 for n, spam in enumerate(SPAM)]


def axis(measure, aggregate, keys=""):
    return f'[[axis]]\nmeasure = "{measure}"\naggregate = "{aggregate}"\n{keys}\n'


TWO_AXES = axis("correct", "pass^2", 'name = "reliable"') + axis(
    "correct", "pass@2", 'name = "able"'
)


def delays(box, aggregate, keys=""):
    box.goal(40, axis("delay", aggregate, f'better = "lower"\n{keys}'), DELAY)
    box.answer("steady", STEADY)
    box.answer("spiky", SPIKY)
    return box


@pytest.mark.parametrize(
    ("aggregate", "spiky", "leader"),
    [("mean", 18.15, "steady"), ("median", 1, "spiky"), ("p95", 50, "steady")],
)
@pytest.mark.sweep
def test_quantiles_decide_and_limit(box, aggregate, spiky, leader):
    view = delays(box, aggregate, "limit = 10").view()
    assert (values_of(view), view["decision"]["leader"]) == ({"steady": 3, "spiky": spiky}, leader)
    assert arms_of(view)["spiky"]["within_limits"] is (spiky <= 10)
    (compared,) = box.json("compare", "spiky", "steady")["measures"]
    assert (compared["aggregate"], compared["test"]["difference"]) == (
        aggregate,
        pytest.approx(spiky - 3),
    )


@pytest.mark.parametrize(("aggregate", "within"), [("median", True), ("p95", False)])
@pytest.mark.sweep
def test_quantiles_in_a_baseline_limit_and_the_gate(box, aggregate, within):
    delays(box, aggregate, 'limit = "baseline"').evh("promote", "--arm", "steady", "--commit")
    assert arms_of(box.view())["spiky"]["within_limits"] is within
    box.evh("gate", "--arm", "spiky", code=0 if within else 1)
    box.answer("steady", SPIKY)
    box.evh("gate", "--base", "HEAD", "--arm", "steady", code=0 if within else 1)


@pytest.mark.parametrize(
    ("aggregate", "values"),
    [
        ("mean", {"never": 0.88, "eager": 0.84}),
        ("f1", {"eager": 0.6, "never": 0}),
        ("recall", {"eager": 1, "never": 0}),
        ("precision", {"eager": 12 / 28, "never": None}),
        ("macro_f1", {"eager": (0.6 + 0.9) / 2, "never": 88 / 188}),
    ],
)
@pytest.mark.sweep
def test_classes_decide_and_gate(box, aggregate, values):
    box.goal(100, axis("spam", aggregate), CLASSES)
    box.answer("never", NEVER)
    box.answer("eager", EAGER)
    view = box.view()
    assert (values_of(view), list(arms_of(view))) == (pytest.approx(values), list(values))
    box.evh("promote", "--arm", "eager")
    verdict = {"mean": 0, "precision": 2}.get(aggregate, 1)
    box.evh("gate", "--arm", "never", code=verdict)


def test_a_limit_on_f1_is_on_the_positive_class(box):
    box.goal(100, axis("spam", "f1", "limit = 0.7"), CLASSES)
    box.answer("eager", EAGER)
    assert not box.view()["arms"][0]["eligible"]
    box.edit("data/goals/g.toml", "limit", 'positive = "false"\nlimit')
    assert (values_of(box.view()), box.view()["arms"][0]["eligible"]) == ({"eager": 0.9}, True)


@pytest.mark.slow
def test_a_preview_and_a_diff_move_the_aggregate(box):
    delays(box, "median").commit()
    box.edit("scorers/g.py", ": output", ": 2 * output")
    assert values_of(box.json("score-preview")["after"]) == {"spiky": 2, "steady": 6}
    assert "delay median before" in box.evh("score-preview").out
    assert "mean delay before" in box.evh("rescore").out
    spiky = box.json("diff", "HEAD")["goals"][0]["arms"][0]
    assert spiky["measures"]["delay"]["parts"] == {"scoring": 1, "outputs": 0, "items": 0}


def test_f1_of_a_number_is_named_and_never_passes(box):
    delays(box, "f1").evh("promote", "--arm", "steady")
    assert (codes(box.view()["notes"]), box.view()["decision"]["leader"]) == (
        ["wrong-aggregate"],
        None,
    )
    box.evh("gate", "--arm", "spiky", code=2)


def test_a_positive_class_that_no_item_has_is_named(box):
    box.goal(100, axis("spam", "f1", 'positive = "True"'), CLASSES)
    box.answer("eager", EAGER)
    (note,) = box.view()["notes"]
    assert (note["code"], note["fix"]) == ("unknown-class", "did you mean 'true'?")


def test_repeats_do_not_hide_slow_calls_from_p95(box):
    box.goal(80, axis("delay", "p95"), DELAY)
    passes(box, "a", *([10 if (n + r) % 10 == 0 else 1 for n in range(80)] for r in range(5)))
    view = box.view()
    assert (values_of(view), view["arms"][0]["measures"]["delay"]["n"]) == ({"a": 10}, 80)
    assert view["notes"] == []


def test_p95_of_few_items_has_no_interval_and_says_why(box):
    view = delays(box, "p95").view()
    assert [arm["measures"]["delay"]["ci"] for arm in view["arms"]] == [None, None]
    assert codes(view["notes"]) == ["no-interval"] and "under 72" in view["notes"][0]["message"]


def test_equal_values_are_within_a_margin_even_with_no_interval(box):
    delays(box, "p95", 'limit = "baseline"\nmargin = 1').evh("promote", "--arm", "steady")
    box.answer("same", STEADY)
    box.evh("gate", "--arm", "same")


def agents(box, settings=TWO_AXES):
    """`steady` always solves the same half. `erratic` solves each item once or twice in three."""
    box.goal(20, settings)
    passes(box, "steady", *[right(10, 20)] * 3)
    passes(box, "erratic", right(20, 20), right(15, 20), right(0, 20))
    return box


def test_two_named_axes_share_a_measure(box):
    view = agents(box).view()
    assert (view["decides"], view["decision"]["leader"]) == ("reliable", "steady")
    assert values_of(view) == {"steady": 0.5, "erratic": 0.25}
    assert values_of(view, "able") == {"steady": 0.5, "erratic": pytest.approx(11 / 12)}
    assert values_of(view, "correct") == {"steady": 0.5, "erratic": pytest.approx(7 / 12)}
    compared = box.json("compare", "steady", "erratic")
    assert [each["measure"] for each in compared["measures"]] == ["reliable", "able", "correct"]
    assert (len(compared["a_better"]), len(compared["b_better"])) == (10, 5)


def test_each_named_axis_has_its_own_limit_and_gate(box):
    agents(box, TWO_AXES + "limit = 0.6\n").evh("promote", "--arm", "steady")
    assert arms_of(box.view())["steady"]["ruled_out"] == ["able is under its limit of 0.6"]
    (check,) = box.json("gate", "--arm", "erratic", code=1)["checks"]
    verdicts = {each["measure"]: each["verdict"] for each in check["axes"]}
    assert verdicts == {"reliable": "regression", "able": "pass"}


@pytest.mark.slow
def test_every_command_takes_named_axes(box):
    agents(box).evh("round-open", "--adopt", "--commit")
    box.evh("promote", "--arm", "steady", "--commit")
    box.write("scorers/g.py", "def score(item, output):\n    return {'correct': item.id > 'i1'}\n")
    for words in (
        "score-preview",
        "rescore --commit",
        "diff HEAD~",
        "round-close --conclusion Done",
        "round-open --from r1",
        "goals",
        "rounds",
        "runs",
        "log",
        "log --arm steady",
        "show steady --wrong",
        "show --item i1",
        "export",
        "report --out site",
        "validate",
    ):
        box.evh(*words.split())
    assert box.json("score-preview")["after"]["decides"] == "reliable"


@pytest.mark.slow
def test_an_item_with_fewer_than_k_passes_is_a_gap(box):
    agents(box, axis("correct", "pass@3")).evh("promote", "--arm", "steady")
    passes(box, "patchy", right(20, 20), right(20, 20), [*right(19, 19), None])
    box.answer("once", right(20, 20))
    view = box.view()
    shown = {arm["arm"]: arm["measures"]["correct"] for arm in view["arms"]}
    keys = ("value", "n", "unscored", "partial", "bounds")
    assert [shown["patchy"][key] for key in keys] == [1, 19, 1, 0, [0.95, 1]]
    assert [shown["once"][key] for key in keys] == [None, 0, 20, 0, None]
    (note,) = (note for note in view["notes"] if note["code"] == "too-few-passes")
    assert note["message"] == "g: pass@3 needs 3 passes, and these arms have fewer: once"
    for arm in "patchy", "once":
        box.evh("gate", "--arm", arm, code=2)


def test_the_fix_for_too_few_passes_makes_them(box):
    running(box, {"a": right(6, 10)}, axis("correct", "pass^2")).evh("run")
    (fix,) = (note["fix"] for note in box.view()["notes"] if note["code"] == "too-few-passes")
    box.evh(*fix.split()[1:])
    assert values_of(box.view()) == {"a": 0.6}


def test_a_gap_in_one_pass_widens_the_bounds_of_a_mean(box):
    box.goal(2)
    passes(box, "a", ["yes", "yes"], ["no", None])
    shown = box.view()["arms"][0]["measures"]["correct"]
    assert (shown["value"], shown["partial"], shown["bounds"]) == (0.75, 1, [0.5, 0.75])


def test_pass_at_k_of_a_number_is_named_and_never_passes(box):
    delays(box, "pass@1").evh("promote", "--arm", "steady")
    view = box.view()
    assert (codes(view["notes"]), view["decision"]["leader"]) == (["wrong-aggregate"], None)
    box.evh("gate", "--arm", "steady", code=2)
