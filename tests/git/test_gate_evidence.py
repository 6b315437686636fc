"""The rule `evidence`, and its rates beside those of the rule `threshold`."""

import random
from types import SimpleNamespace

import pytest
from gate_branch import refusals
from sandbox import codes, right
from stories import CORRECT, LENIENT, passes, paste

from evh.analysis.arm_scores import ArmScores
from evh.gate.comparison import Comparison
from evh.gate.rules import check_axis, correct
from evh.project.goals import read_goal
from evh.store.erased import NO_ERASURES

EVIDENCE = f'{CORRECT}[gate]\nrule = "evidence"\n'


def gated(box, before, after, settings=EVIDENCE):
    box.goal(len(before), settings)
    box.answer("a", before, "--commit")
    box.answer("a", after)
    return box.json("gate", "--base", "HEAD", code=None)


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        (right(8, 10), right(6, 10), "undecided"),
        (right(8, 10), right(9, 10), "undecided"),
        (right(90, 100), right(88, 100), "pass"),
        (right(90, 100), right(85, 100), "regression"),
        (right(90, 100), right(25, 100), "regression"),
    ],
)
def test_a_drop_is_shown_or_ruled_out_or_the_gate_is_undecided(box, before, after, verdict):
    reply = gated(box, before, after)
    assert reply["verdict"] == verdict
    assert codes(refusals(reply)) == ["too-few-items"] * (verdict == "undecided")


def test_too_few_items_says_what_would_settle_it(box):
    reply = gated(box, right(16, 20), ["no", "no", *right(16, 18)])
    needed = reply["checks"][0]["axes"][0]["items_needed"]
    assert refusals(reply)[0]["fix"] == f"about {needed} items in all would settle it"
    copies = -(-needed // 20)
    settled = gated(box, right(16, 20) * copies, ["no", "no", *right(16, 18)] * copies)
    assert settled["verdict"] == "pass"


@pytest.mark.slow
def test_repeats_are_named_where_they_would_settle_it(box):
    draw = random.Random(1)
    box.goal(60, EVIDENCE)
    passes(box, "a", *([draw.choice(["yes", "no"]) for _ in range(60)] for _ in range(2)))
    box.commit()
    box.answer("a", [draw.choice(["yes", "no"]) for _ in range(60)])
    (refusal,) = refusals(box.json("gate", "--base", "HEAD", code=2))
    assert "on both sides: import " in refusal["fix"]


def test_the_same_run_needs_no_evidence(box):
    box.goal(3, EVIDENCE)
    box.answer("a", right(2, 3), "--commit")
    box.evh("gate", "--base", "HEAD")


@pytest.mark.slow
def test_a_lucky_try_is_pooled_with_the_others_whatever_their_scorer(box):
    assert gated(box, right(45, 50), right(20, 50))["verdict"] == "regression"
    box.answer("a", [None, *right(20, 49)])
    box.answer("a", right(46, 50))
    (check,) = box.json("gate", "--base", "HEAD", code=1)["checks"]
    assert (check["tries"], check["passes"]) == (3, 3)
    assert check["axes"][0]["candidate"]["value"] == pytest.approx((20 + 21 + 46) / 150)
    box.write("scorers/g.py", LENIENT)
    box.evh("rescore", "--base", "HEAD")
    (refusal,) = refusals(box.json("gate", "--base", "HEAD", code=2))
    paste(box, refusal["fix"])
    box.evh("gate", "--base", "HEAD", code=1)


@pytest.mark.slow
def test_the_tests_of_all_goals_are_corrected_together(box):
    for name in ("g", "h"):
        box.goal(200, EVIDENCE, name=name)
        box.answer("a", right(180, 200), goal=name)
    box.commit()
    box.answer("a", right(175, 200))
    box.evh("gate", "--base", "HEAD", code=1)
    box.answer("a", right(181, 200), goal="h")
    assert box.json("gate", "--base", "HEAD")["checks"][0]["axes"][0]["p_worse"] == 2 / 32


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("after", "notes"), [(right(15, 20), ["may-be-noise"]), (right(5, 20), [])]
)
def test_the_usual_rule_says_when_it_fails_on_what_may_be_noise(box, after, notes):
    reply = gated(box, right(18, 20), after, CORRECT)
    assert (reply["verdict"], codes(reply["notes"])) == ("regression", notes)
    assert all('rule = "evidence"' in note["fix"] for note in reply["notes"])


def noisy_pass(draw, chances, name):
    """A pass with no store behind it: a thousand gates are too many to write down."""
    record = SimpleNamespace(at=0, dataset="g", redacted=0, scorer=None, dropped=None)
    run = SimpleNamespace(id=name, record=record, erasures=NO_ERASURES)
    numbers = {"correct": {item: int(draw.random() < p) for item, p in chances.items()}}
    inputs = dict.fromkeys(chances, "")
    one = SimpleNamespace(run=run, scored=run, inputs=inputs, numbers=numbers, gaps={}, flags={})
    one.failed, one.calls = (), SimpleNamespace(crashes={})
    return ArmScores([one])


def rates(cells, items, drop, gates, seed=0):
    """How often each rule gives each verdict. Arms are near 0.70, and 15% of items flip."""
    draw = random.Random(seed)
    goals = {
        rule: read_goal("g", "g.toml", f'dataset = "g"\n{CORRECT}[gate]\nrule = "{rule}"'.encode())
        for rule in ("threshold", "evidence")
    }
    counts = {rule: dict.fromkeys(["pass", "regression", "undecided"], 0) for rule in goals}
    for _ in range(gates):
        comparisons = []
        for _ in range(cells):
            before = {n: draw.choices([1, 0.5, 0], [55, 30, 15])[0] for n in range(items)}
            after = {n: p * (1 - drop / 0.7) for n, p in before.items()}
            sides = noisy_pass(draw, after, "b"), noisy_pass(draw, before, "a")
            comparisons.append(Comparison(*sides, None))
        for rule, goal in goals.items():
            checks = [check_axis(each, goal.deciding, goal) for each in comparisons]
            correct(checks, rule)
            verdicts = {check.verdict for check in checks}
            counts[rule][next(v for v in ("regression", "undecided", "pass") if v in verdicts)] += 1
    found = {rule: {v: n / gates for v, n in count.items()} for rule, count in counts.items()}
    print(f"{cells} cells of {items} items, a drop of {drop}, {gates} gates: {found}")
    return found


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cells", "items", "gates", "usual_rule"),
    [(1, 100, 1000, 0.005), (10, 100, 300, 0.08), (10, 50, 300, 0.15), (50, 100, 150, 0.4)],
)
def test_noise_alone_seldom_fails(cells, items, gates, usual_rule):
    found = rates(cells, items, 0, gates)
    assert found["evidence"]["regression"] <= 0.05
    assert found["threshold"]["regression"] >= usual_rule


@pytest.mark.slow
@pytest.mark.parametrize("items", [50, 100, 400])
def test_a_drop_of_the_threshold_seldom_passes(items):
    found = rates(1, items, 0.1, 1000)
    assert found["evidence"]["pass"] <= 0.04
    assert items > 100 or found["threshold"]["pass"] >= 0.4


@pytest.mark.slow
def test_with_enough_items_noise_alone_passes():
    assert rates(1, 400, 0, 500)["evidence"]["pass"] >= 0.93
