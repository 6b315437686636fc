"""Goal files: a question, a dataset, a scorer and the axes that decide between arms."""

import math
from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import asdict

from evh import findings
from evh.errors import EvhError
from evh.project import rubrics
from evh.project.arms import Arm, ArmsFile, expand_arms, old_arm_names
from evh.project.config import Section, convert, parse_toml
from evh.records.ids import Name, canonical, is_name
from evh.records.rows import USAGE_MEASURES
from evh.stats import DEFAULT_AGGREGATE, aggregate_named

NAME_RULE = "use up to 48 letters, digits, dots, dashes and underscores"
Amount = Annotated[float, Meta(ge=0)]
MetaField = Annotated[str, Meta(min_length=1)]
Scalar = str | bool | int | float
Weight = Annotated[float, Meta(ge=1e-9, le=1e9)]


class Axis(Section, frozen=True, kw_only=True):
    """A measure that counts, how its items become one number, and what is asked of that number."""

    measure: str
    name: Name | None = None
    """What views and replies call the axis. Left out: the measure."""
    better: Literal["higher", "lower"] | None = None
    """Left out: lower for cost_usd, seconds and tokens, and otherwise higher."""
    decides: bool = False
    limit: float | Literal["baseline"] | None = None
    """The worst value that an eligible arm may have."""
    margin: Amount | None = None
    """A difference that is too small to matter."""
    threshold: Amount | None = None
    """The worsening at which the gate fails, whatever the paired test says."""
    aggregate: str = DEFAULT_AGGREGATE
    """Such as `mean`, `p95`, `f1`, `pass@5` or `pass^4`."""
    positive: str = "true"
    """The class that precision, recall and f1 are about."""
    corrected: bool = False
    """Decide on the estimate that randomly drawn labels correct."""
    average_over: MetaField | None = None
    """A `meta` field. The value is the mean of each of its groups' means."""
    weights: dict[str, Weight] = {}
    """What a group counts for in that mean. Left out: 1."""

    def __post_init__(self) -> None:
        is_mean = aggregate_named(self.aggregate).is_mean
        if self.average_over and not is_mean:
            raise ValueError(
                f"`average_over` needs the aggregate mean, pass@k or pass^k, not {self.aggregate}"
            )
        if self.weights and not self.average_over:
            raise ValueError("`weights` needs `average_over`, the field whose values they weigh")
        if self.corrected and self.average_over:
            raise ValueError("`corrected` needs items that count alike, so not `average_over`")
        if self.corrected and not self.can_be_corrected:
            raise ValueError("`corrected` needs the mean of a measure that the scorer gives")
        for key in ("limit", "margin", "threshold"):
            if isinstance(number := getattr(self, key), float) and not math.isfinite(number):
                raise ValueError(f"`{key}` must be a finite number")

    @property
    def key(self) -> str:
        """Its key in an arm's `measures`. Per-item scores are found under `measure`."""
        return self.name or self.measure

    @property
    def can_be_corrected(self) -> bool:
        is_plain_mean = self.aggregate == DEFAULT_AGGREGATE and not self.average_over
        return is_plain_mean and self.measure not in USAGE_MEASURES

    @property
    def direction(self) -> Literal["higher", "lower"]:
        return self.better or ("lower" if self.measure in USAGE_MEASURES else "higher")

    @property
    def sign(self) -> int:
        """Times a value or a difference, this makes more better."""
        return 1 if self.direction == "higher" else -1


class Fields(Section, frozen=True, kw_only=True):
    """A dataset's own names for an item's parts. Dots reach inside objects."""

    id: str | None = None
    input: str | tuple[str, ...] | None = None
    """Several fields make an object."""
    expected: str | None = None
    context: str | None = None
    meta: tuple[str, ...] | None = None
    """Left out: the field `meta`, and every field that has no other use."""


class GateSettings(Section, frozen=True, kw_only=True):
    rule: Literal["threshold", "evidence"] = "threshold"
    """`threshold` passes unless a drop is found; `evidence` passes only if one is ruled out."""


class GoalFile(ArmsFile, frozen=True, kw_only=True):
    was: Name | None = None
    """The goal's name before its file was renamed."""
    question: str | None = None
    dataset: Name
    fields: Fields = Fields()
    where: dict[MetaField, Scalar | Annotated[list[Scalar], Meta(min_length=1)]] = {}
    """The `meta` values that an item must have to be the goal's. Of a list, any one will do."""
    min_coverage: Annotated[float, Meta(ge=0, le=1)] = 0.95
    """The share of an axis's items that must be scored for an arm to count."""
    cluster: MetaField | None = None
    """A `meta` field. Items that share its value are not independent."""
    gate: GateSettings = GateSettings()
    axis: tuple[Axis, ...] = ()

    def __post_init__(self) -> None:
        if sum(axis.decides for axis in self.axis) > 1:
            raise ValueError("several axes have `decides = true`, and only one can")
        if self.cluster and any(axis.corrected for axis in self.axis):
            raise ValueError("`corrected` needs independent items, and `cluster` says they are not")
        measures = {*USAGE_MEASURES, *(axis.measure for axis in self.axis)}
        keys = [axis.key for axis in self.axis]
        for axis in self.axis:
            if axis.key != axis.measure and axis.key in measures:
                raise ValueError(f"an axis of `{axis.measure}` is named after `{axis.key}`")
            if keys.count(axis.key) > 1:
                what = "measure" if axis.key == axis.measure else "name"
                raise ValueError(f"two axes have the {what} `{axis.key}`: give one another `name`")


class Goal(GoalFile, frozen=True, kw_only=True):
    name: str
    path: str
    arms_were: dict[str, dict[str, str]] = {}
    """For each table of arms that has `was`, each arm's old name."""

    @property
    def axes(self) -> list[Axis]:
        """The deciding axis, then the others in the file's order."""
        usual = rubrics.TOTAL if (self.scorer or "").endswith(rubrics.SUFFIXES) else "score"
        return sorted(self.axis, key=lambda axis: not axis.decides) or [Axis(measure=usual)]

    @property
    def deciding(self) -> Axis:
        return self.axes[0]

    @property
    def meta_fields(self) -> list[str]:
        """The `meta` fields that the goal's numbers depend on."""
        return list(dict.fromkeys([*self.group_fields, *self.where]))

    @property
    def wanted(self) -> dict[str, list[Scalar]]:
        """`where`, with a list for each field."""
        return {f: each if isinstance(each, list) else [each] for f, each in self.where.items()}

    @property
    def where_text(self) -> str:
        """Such as `split = "test" and level = 1 or 2`."""
        return " and ".join(
            f"{field} = {' or '.join(sorted(canonical(value).decode() for value in values))}"
            for field, values in sorted(self.wanted.items())
        )

    @property
    def group_fields(self) -> list[str]:
        """The `meta` fields of `cluster` and `average_over`."""
        named = (self.cluster, *(axis.average_over for axis in self.axis))
        return list(dict.fromkeys(filter(None, named)))

    @property
    def has_was(self) -> bool:
        return bool(self.was or self.arms_were)

    @property
    def secret_variables(self) -> list[str]:
        return [*self.arm_secrets(), *self.scoring_secrets()]


def read_goal(name: str, path: str, data: bytes) -> Goal:
    if not is_name(name):
        raise EvhError(findings.BAD_NAME, f"{path} cannot name a goal", f"rename it: {NAME_RULE}")
    written = asdict(convert(parse_toml(data, path), GoalFile, path))
    if written["was"] == name:
        fix = "rename the file, or delete `was`"
        raise EvhError(findings.BAD_RENAME, f"{path} has its own name in `was`", fix)
    tables: dict[str, Arm] = written.pop("arms")
    arms, were = expand_arms(tables, path), old_arm_names(tables, path)
    return Goal(name=name, path=path, arms=arms, arms_were=were, **written)
