"""The bridge, against the real agentic-evalkit and without it."""

import asyncio
import random
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from arms import AXIS, rows
from sandbox import values_of

from evh import Call, Item, Output, Unscored, evalkit
from evh.graders.context import Context
from evh.graders.rubric_total import rubric_measures
from evh.project.rubrics import Criterion, Rubric, Thresholds

ITEM = Item("i", "q", "yes", "ctx", {"topic": "t"})


@pytest.fixture
def kit():
    return pytest.importorskip("agentic_evalkit.graders", reason="the extra `evalkit` is absent")


class Gives:
    def __init__(self, name, value):
        self.name, self.value = name, value

    async def grade(self, sample, execution):
        from agentic_evalkit.models import GradeResult

        if self.value == "raise":
            raise ValueError("broken")
        is_number = not isinstance(self.value, str)
        return GradeResult(
            sample_id=sample.sample_id,
            grader=self.name,
            status=("pass" if self.value else "fail") if is_number else self.value,
            score=self.value if is_number else None,
            created_at=datetime.now(UTC),
        )


def plain(value):
    return None if isinstance(value, Unscored) else value


def bridged(grader, **options):
    return asyncio.run(evalkit.scorer(grader, **options)(ITEM, "out", Call()))


@pytest.mark.sweep
@pytest.mark.parametrize("missing", ["unavailable", "zero", "renormalize"])
def test_rubrics_agree_with_evalkits_composite_under_each_policy(kit, missing):
    chance = random.Random(2)
    for _ in range(150):
        values = chance.choices([0, 1, 1, 1, "abstain", "unavailable", "error", "raise"], k=3)
        weights, gates = (
            [1, *chance.choices([0, 1, 2.5], k=2)],
            chance.choices([False, False, True], k=3),
        )
        parts = list(zip("abc", values, weights, gates, strict=True))
        children = (kit.WeightedGrader(Gives(n, v), weight=w, hard_gate=g) for n, v, w, g in parts)
        theirs = bridged(kit.CompositeGrader(name="all", graders=tuple(children)), missing=missing)
        criteria = tuple(
            Criterion(name=n, grader="exact", weight=w, hard_gate=g) for n, _, w, g in parts
        )
        rubric = Rubric(criteria=criteria, missing=missing, thresholds=Thresholds(passing=1))
        ours = rubric_measures(
            Context(),
            rubric,
            ITEM,
            "out",
            {n: Unscored(v) if isinstance(v, str) else v for n, v, _, _ in parts},
        )
        assert plain(ours["weighted_score"]) == pytest.approx(plain(theirs["score"])), parts
        assert (ours["passed"] is True) == (theirs["passed"] is True), parts


def test_a_hard_gate_that_raised_passes_in_evalkit_and_not_through_the_bridge(kit):
    children = (
        kit.WeightedGrader(Gives(n, v), weight=1, hard_gate=True)
        for n, v in (("a", 1), ("b", "raise"))
    )
    composite = kit.CompositeGrader(name="all", graders=tuple(children))
    assert asyncio.run(composite.grade(evalkit.sample(ITEM), None)).status == "pass"
    assert bridged(composite, missing="renormalize")["passed"].code == "missing_criteria"


@pytest.mark.parametrize("status", ["abstain", "error", "unavailable"])
def test_no_verdict_is_a_gap(kit, status):
    assert bridged(Gives("a", status))["score"].code == status


def test_an_item_maps_to_the_samples_own_fields(kit):
    sample = evalkit.sample(ITEM)
    assert (sample.sample_id, sample.input, sample.reference) == ("i", {"input": "q"}, "yes")
    assert sample.metadata == {
        "topic": "t",
        "context": "ctx",
        "expected_text_present": True,
        "judge_required": False,
    }


@pytest.mark.slow
def test_its_targets_and_graders_serve_a_goal(kit, box):
    box.write(
        "a.py",
        """
        from agentic_evalkit.targets import CallableTarget
        from evh import evalkit
        def answer(given):
            return {"said": {"q0": "yes", "q1": "no"}[given["input"]]}
        run = evalkit.adapter(CallableTarget(answer, name="t"))
        """,
    )
    scorer = """
        from agentic_evalkit.graders import ExactMatchGrader
        from evh import evalkit
        score = evalkit.scorer(ExactMatchGrader(name="same", extractor=lambda out: out["said"]))
    """
    box.goal(3, AXIS.replace("correct", "score") + '[arms.a]\nadapter = "a.py"', scorer)
    reply = box.json("run")
    assert (values_of(reply["view"]), reply["view"]["arms"][0]["gaps"]) == (
        {"a": 0.5},
        {"adapter_error": 1},
    )
    described = box.json("show", reply["written"][0])["record"]["scorer"]
    assert "agentic-evalkit" in described["packages"]
    assert "evalkit" in described["settings"]["graders"]


@pytest.mark.slow
def test_a_judges_skip_and_judge_required_carry_over(kit, box):
    scorer = """
        import datetime
        from agentic_evalkit.models import GradeResult
        from evh import evalkit
        class Dead:
            async def grade(self, sample, execution):
                assert sample.metadata["judge_required"]
                return GradeResult(
                    sample_id="i", grader="j", status="pass", score=0.84,
                    evidence={"judge_skipped": True, "judge_skip_reason": "no key"},
                    created_at=datetime.datetime.now(),
                )
        score = evalkit.scorer(Dead())
    """
    box.write("a.py", "def run(item, config):\n    return 1")
    box.goal(1, 'judge_required = true\n[arms.a]\nadapter = "a.py"', scorer)
    assert box.error("run")["code"] == "judge_required_unmet"
    row = rows(box, "scores")["i0"]
    assert ("measures" in row, row["diagnostics"]["judge_skip_reason"]) == (False, "no key")


def test_an_adapter_serves_as_a_target(kit):
    target = evalkit.target(lambda item, config: Output(item.input * config["times"]), {"times": 2})
    assert asyncio.run(
        target.execute(evalkit.sample(ITEM), attempt=1, timeout_seconds=9)
    ).output == {"output": "qq"}


def test_a_rubric_converts(kit, tmp_path):
    file = tmp_path / "tone.yaml"
    file.write_text("criteria: [{name: a, grader: exact, weight: 2, range: [1, 5], hard_gate: 3}]")
    converted = evalkit.rubric(file)
    (a,) = converted.criteria
    assert (converted.rubric_id, a.criterion_id, a.weight, a.scale_max, a.hard_gate) == (
        "tone",
        "a",
        2,
        5,
        True,
    )


@pytest.mark.slow
def test_without_the_package_all_else_works_and_the_bridge_says_what_to_install(box):
    box.write("blocked/agentic_evalkit.py", "raise ImportError('absent')")
    script = """
import sys; sys.path.insert(0, "blocked")
from evh.cli.commands import run
for line in ("--help", "init", "run", "promote --arm keywords", "gate --arm negation"):
    assert run(line.split()) == 0
from evh import evalkit
evalkit.scorer(None)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=box.root, capture_output=True, text=True
    )
    assert done.stderr.splitlines()[-1].startswith(
        "RuntimeError: evh.evalkit needs evh's `evalkit`"
    )
