"""An axis's aggregate is what limits, decisions, comparisons and gates all go by."""

import pytest
from sandbox import arms_of, codes, values_of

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


def delays(box, aggregate, keys=""):
    box.goal(40, axis("delay", aggregate, f'better = "lower"\n{keys}'), DELAY)
    box.answer("steady", STEADY)
    box.answer("spiky", SPIKY)
    return box


@pytest.mark.parametrize(
    ("aggregate", "spiky", "leader"),
    [("mean", 18.15, "steady"), ("median", 1, "spiky"), ("p95", 50, "steady")],
)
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
