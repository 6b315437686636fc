"""How many labels a scorer agrees with, before and after a change; and how far people agree."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

from msgspec import Struct

from evh.analysis.arm_scores import Pass
from evh.analysis.labels import GoalLabels
from evh.project.labels import NO, YES, plain_class
from evh.records.labels import Label, LabelValue
from evh.stats.agreement import agreement

_AS_YES_OR_NO = {YES: YES, "1": YES, NO: NO, "0": NO}


class Miss(Struct, kw_only=True):
    """A label that the scorer disagrees with."""

    id: str
    arm: str
    label: LabelValue
    who: str
    value: float | str | None
    """None where the output has no score."""
    is_new: bool
    """The scorer agreed with it before."""


class Agreement(Struct, kw_only=True):
    """Counts over the labels of the outputs that both sides have."""

    labels: int
    before: int
    after: int
    misses: list[Miss]
    """Those after the change, the new ones first."""


class Raters(Struct, kw_only=True):
    """Two people, on the outputs that both have labelled."""

    who: tuple[str, str]
    n: int
    agreed: int
    kappa: float | None
    differ_on: list[str]


class Checked(NamedTuple):
    arm: str
    value: float | str | None
    agrees: bool


def agrees(one: Pass, label: Label) -> bool:
    """Whether the pass's score says what the label says. A gap says nothing.

    From 0 to 1, the two must lie on one side of a half; beyond that, within a half of each other.
    """
    measure, given = label.measure or "", label.value
    number = one.numbers.get(measure, {}).get(label.id)
    if number is None or given is None:
        return False
    said = as_class(value_of(one, measure, label.id))
    is_class = label.id in one.classes.get(measure, ())
    # A yes beside classes that are not yes and no says that the prediction is right.
    if isinstance(given, str) or (is_class and (said in (YES, NO) or not isinstance(given, bool))):
        return said == as_class(given)
    if 0 <= number <= 1 and 0 <= given <= 1:
        return (number >= 0.5) == (given >= 0.5)
    return (number >= 0.5) == given if isinstance(given, bool) else abs(number - given) <= 0.5


def value_of(one: Pass, measure: str, item: str) -> float | str | None:
    """The item's number, or its predicted class."""
    pairs = one.classes.get(measure, {}).get(item)
    return pairs[0][0] if pairs else one.numbers.get(measure, {}).get(item)


def as_class(value: LabelValue | None) -> str:
    spelt = plain_class(str(value))
    return _AS_YES_OR_NO.get(spelt, spelt)


def agreement_between(
    labels: GoalLabels, before: Sequence[Pass], after: Sequence[Pass]
) -> dict[str, Agreement]:
    """By measure. A label counts once, however many arms gave its output."""
    found = {}
    for measure in labels.measures:
        if not any(measure in one.numbers or measure in one.gaps for one in (*before, *after)):
            continue
        was, now = (_checked(labels, passes, measure) for passes in (before, after))
        shared = [label for label in now if label in was]
        misses = [
            Miss(
                id=label.id,
                arm=now[label].arm,
                label=label.value,
                who=label.who,
                value=now[label].value,
                is_new=was[label].agrees,
            )
            for label in shared
            if label.value is not None and not now[label].agrees
        ]
        if shared:
            found[measure] = Agreement(
                labels=len(shared),
                before=sum(was[label].agrees for label in shared),
                after=len(shared) - len(misses),
                misses=sorted(misses, key=lambda miss: not miss.is_new),
            )
    return found


def raters_of(labels: Iterable[Label]) -> Iterator[Raters]:
    """Each two people who labelled the same outputs. Numbers must be equal to agree."""
    said: dict[str, dict[object, list[Label]]] = defaultdict(lambda: defaultdict(list))
    for label in labels:
        said[label.who][label.key].append(label)
    for one, other in combinations(sorted(said), 2):
        both = [
            (a.id, as_class(a.value), as_class(b.value))
            for key, mine in said[one].items()
            for a, b in product(mine, said[other].get(key, ()))
        ]
        if both:
            differ_on = [item for item, a, b in both if a != b]
            yield Raters(
                who=(one, other),
                n=len(both),
                agreed=len(both) - len(differ_on),
                kappa=agreement([(a, b) for _, a, b in both], YES).kappa,
                differ_on=differ_on,
            )


def _checked(labels: GoalLabels, passes: Sequence[Pass], measure: str) -> dict[Label, Checked]:
    """Where runs score one output differently, a miss counts."""
    found: dict[Label, Checked] = {}
    for one in passes:
        for item, given in labels.on(one.calls, measure).items():
            for label in given if item in one.inputs else ():
                if label not in found or found[label].agrees:
                    value = value_of(one, measure, item)
                    found[label] = Checked(one.run.record.arm, value, agrees(one, label))
    return found
