"""The types of a view, from which the terminal, the pages and `--json` are all drawn."""

from collections.abc import Iterable
from typing import Literal

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from evh.findings import Finding

Interval = tuple[float, float]
Standing = Literal["leader", "contender", "not-contender", "ineligible", "baseline", "dropped"]


class MeasureWarning(Struct, frozen=True):
    """A reason not to take a number at face value. The view's notes have its cause and fix."""

    code: str
    """Stable: programs may branch on it."""
    label: str
    """The few words that are drawn beside the number, such as `6 gaps`."""


class Corrected(Struct, kw_only=True):
    """What the value would be if people had labelled every output, from a random sample."""

    value: float
    ci: Interval
    labels: int


class Measure(Struct, kw_only=True):
    """One arm's value for one measure, with all that must be said beside it."""

    value: float | None
    n: int
    unscored: int
    """The axis's items that this arm has no value for."""
    ci: Interval | None
    hits: int | None = None
    """For the mean of 0s and 1s: how many items have a 1."""
    partial: int = 0
    """Scored items on which some pass had a gap."""
    bounds: Interval | None = None
    """With gaps: the least and the most that the value could be, were they all scored."""
    corrected: Corrected | None = None
    labels_needed: int | None = None
    """On an axis with `corrected = true`: how many more a decision takes, if any would do."""
    warnings: list[MeasureWarning] = []

    def plotted(self, corrected: bool) -> "Measure":
        """With the value and the interval that a chart of the axis shows."""
        if not (corrected and self.corrected):
            return self
        value, ci = self.corrected.value, self.corrected.ci
        return replace(self, value=value, ci=ci, hits=None, bounds=None, corrected=None)

    def deciding_value(self, corrected: bool) -> float | None:
        """What ranks arms and keeps limits. `corrected` is the axis's."""
        if not corrected:
            return self.value
        return self.corrected.value if self.corrected and not self.labels_needed else None

    @property
    def coverage(self) -> float:
        return self.n / (self.n + self.unscored) if self.n else 0.0


class Versus(Struct, kw_only=True):
    """The paired test of one arm against another, on the items that both have."""

    n: int
    wins: int
    """Items on which this arm is the better, whichever way the axis runs."""
    losses: int
    difference: float | None
    """This arm's value less the other's."""
    ci: Interval | None
    p: float
    p_holm: float | None = None

    @property
    def ties(self) -> bool:
        return self.difference is not None and abs(self.difference) < 1e-12


class LimitCheck(Struct, kw_only=True):
    """Whether an arm keeps one axis's limit."""

    measure: str
    within: bool
    vs_baseline: Versus | None = None


class DropView(Struct, kw_only=True):
    """Where an arm left a race."""

    by: str
    """The arm that gave the most evidence against it."""
    items: int
    """How many it saw."""
    of: int
    suite: str | None = None
    """The suite on whose score it lost. It may be the best on this part."""
    holds: bool = True
    """False where something has changed that the race rested on."""


class ArmView(Struct, kw_only=True):
    """One arm in a view: its measures, its standing and where its scores come from."""

    arm: str
    run: str
    """The measured run's id. Empty in a suite, as `record` is."""
    record: str
    """The id of the record that its scores are read from."""
    scorer: str | None
    read_from: Literal["measured", "rescored"]
    standing: Standing = "ineligible"
    dropped: DropView | None = None
    rank: tuple[int, int] | None = None
    """The best and the worst place among the eligible arms that the tests leave open."""
    eligible: bool = False
    within_limits: bool = True
    ruled_out: list[str] = []
    """Why the arm is not eligible, in words."""
    labels_needed: int = 0
    """How many more labels it takes to tell whether it is eligible, and where it stands."""
    measures: dict[str, Measure]
    limits: list[LimitCheck] = []
    vs_leader: Versus | None = None
    is_baseline: bool = False
    carried: bool = False
    passes: int = 1
    passes_left_out: int = 0
    """Repeats on another scorer or other labels."""
    disagreement: float | None = None
    """The share of items on which the passes differ in the deciding measure."""
    gaps: dict[str, int] = {}
    """For each code, how many items have such a gap, over all passes."""
    flags: dict[str, int] = {}
    left_dataset: int = 0
    """Items of the run that the dataset no longer has. They are left out."""
    redacted: int = 0
    stale: list[str] = []
    """What has changed since it was scored: `scorer`, `labels`, `items` or `arm`."""
    parts: dict[str, Measure] | UnsetType = UNSET
    """In a suite: the deciding measure of each part that has the arm, as that part shows it."""


def cause_names(causes: Iterable[str]) -> list[str]:
    """For people. In `--json`, a dataset's expected values go by the name `labels`."""
    return ["expected values" if cause == "labels" else cause for cause in causes]


class AxisView(Struct, kw_only=True):
    """One of the goal's axes, as the goal file states it."""

    name: str
    """Its key in each arm's `measures`."""
    measure: str
    better: Literal["higher", "lower"]
    aggregate: str
    limit: float | Literal["baseline"] | None
    margin: float | None
    limit_words: str | None
    corrected: bool = False
    average_over: str | None = None
    weights: dict[str, float] = {}


class PartView(Struct, kw_only=True):
    """One of a suite's goals."""

    goal: str
    weight: float
    """Over all parts, these add up to 1."""
    scale: Interval | None
    axes: list[AxisView]
    """The first decides."""


class Unsettled(Struct, kw_only=True):
    """A contender that is better on another axis, but not shown to be as good on the deciding."""

    arm: str
    better_on: str
    items_needed: int | None


class Decision(Struct, kw_only=True):
    """Which arm leads, which are not shown to be worse, and which to use."""

    leader: str | None = None
    contenders: list[str] = []
    recommendation: str | None = None
    provisional: bool = False
    n: int = 0
    """How many items all eligible arms have a score for."""
    recommended_for: str | None = None
    """The axis on which the recommendation beats the leader."""
    smallest_gap: float | None = None
    """With contenders: the least difference that this many items could show."""
    unsettled: Unsettled | None = None


class ArmSlice(Struct, kw_only=True):
    """One arm's measures on the items of a slice."""

    arm: str
    measures: dict[str, Measure]
    """The goal's axes."""


class Slice(Struct, kw_only=True):
    """The items that share a value of a `meta` field."""

    field: str
    value: str | None
    """None for the items that lack the field."""
    items: int
    arms: list[ArmSlice]
    """In the view's order."""


class View(Struct, kw_only=True):
    """The arms of a goal, a round or a suite, best first, with the decision and the notes."""

    goal: str
    question: str | None
    dataset: str
    where: str | None = None
    """Which of the dataset's items are the goal's, in words."""
    round: str | None
    decides: str
    axes: list[AxisView]
    min_coverage: float
    baseline: str | None
    """The promoted arm's name."""
    baseline_run: ArmView | None
    """The promoted run, which need not be among the arms."""
    arms: list[ArmView]
    retired: list[str]
    decision: Decision
    notes: list[Finding]
    slices: list[Slice] = []
    """With `--by`."""
    parts: list[PartView] | UnsetType = UNSET
    """Only a suite has them. Its `dataset` is empty."""

    def arm(self, name: str) -> ArmView | None:
        return next((arm for arm in self.arms if arm.arm == name), None)

    def covers(self, measure: Measure) -> bool:
        """Whether enough of the measure's items are scored for it to be held against others."""
        return measure.coverage >= self.min_coverage - 1e-12
