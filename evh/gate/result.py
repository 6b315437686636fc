"""The gate's answer: what `--json` prints, and what every other form is drawn from."""

from typing import Literal

from msgspec import Struct

from evh.analysis.view import Measure, Versus
from evh.changes.goal_file import RuleChange
from evh.findings import Finding

Verdict = Literal["pass", "regression", "undecided"]
HeldAs = Literal["itself", "successor", "recommended", "baseline"]
BASELINE = "the baseline"


class AxisCheck(Struct, kw_only=True):
    """One arm against its reference, on one axis."""

    measure: str
    verdict: Verdict
    reasons: list[str]
    code: str | None = None
    """Why it is undecided: `gaps`, `too-few-items` or `too-few-labels`."""
    reference: Measure
    candidate: Measure
    test: Versus
    threshold: float | None = None
    """The worsening that fails this axis, whether the goal sets it or not."""
    could_miss: float | None = None
    """The largest worsening that the interval leaves open. None where it rules out none."""
    breaks_limit: bool = False
    """The reference keeps the axis's limit, and the arm does not."""
    p_worse: float | None = None
    """One-sided, and corrected for all the tests of the gate. None where nothing is tested."""
    pooled: Measure | None = None
    """With several tries: the value over all of them."""
    items_needed: int | None = None
    repeats_needed: int | None = None
    """For `too-few-items`: about how many items, or else passes on each side, would settle it."""


class ArmCheck(Struct, kw_only=True):
    """One arm against its reference."""

    goal: str
    arm: str
    verdict: Verdict
    run: str
    reference: str
    """The run that it is held against."""
    reference_arm: str
    axes: list[AxisCheck]
    refusals: list[Finding]
    """Why the two cannot be compared, or why their comparison is not enough."""
    held_as: HeldAs = "itself"
    """Why this is its reference."""
    rule: Literal["threshold", "evidence"] = "threshold"
    same_run: bool = False
    """Both sides are the same outputs, so nothing was measured."""
    passes: int = 1
    reference_passes: int = 1
    tries: int = 1
    """How often this set-up was run since the base."""
    items_added: int = 0
    """Items that are new or have another input. They are left out."""
    items_left: int = 0
    """Items of the base that are gone or have another input."""
    items_recovered: int = 0
    """Those of them on which the arm was checked all the same, from outputs that it has."""
    labels_changed: int = 0
    scorer_changed: bool = False

    @property
    def is_suite(self) -> bool:
        """A suite's check has no runs of its own: they are in its parts' checks."""
        return not self.run


class Gate(Struct, kw_only=True):
    verdict: Verdict = "undecided"
    against: str
    checks: list[ArmCheck] = []
    refusals: list[Finding] = []
    """What leaves a whole goal undecided."""
    notes: list[Finding] = []
    rule_changes: dict[str, list[RuleChange]] = {}
    """By goal."""
    compared: list[str] = []
    changed: list[str] = []
    """The rules, labels and scorers that are not the base's."""
    not_compared: list[str] = []
    """These three are sentences for people. `checks` has the figures."""

    def __bool__(self) -> bool:
        """Otherwise a test's `assert project.gate(...)` could never fail."""
        return self.verdict == "pass"
