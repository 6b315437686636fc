"""Which items a race draws together, what they weigh, and in which order they come."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from evh.actions.racing.terms import RacedGoal
from evh.analysis.suites.joining import merged_clusters
from evh.project.datasets import Dataset
from evh.records.ids import digest

Key = tuple[str, str]
"""A goal and one of its items."""
Unit = dict[Key, float]
"""Items that are drawn together, each with its weight in the score."""


def strata_of(goals: Sequence[tuple[RacedGoal, Dataset]]) -> list[list[Unit]]:
    """One stratum for each part of a suite, or for each of its groups of `average_over`.

    A unit is an item or a whole cluster. An item that several parts ask is one piece of evidence,
    so it makes one unit of all that hold it. The order of the units comes from their names alone,
    so every race draws the items that are stored.
    """
    weights: dict[Key, float] = {}
    groups: dict[Key, str] = {}
    names: dict[Key, str] = {}
    firsts: dict[tuple[str, str | None], Key] = {}
    twins = []
    for raced, dataset in goals:
        goal, axis = raced.goal, raced.goal.deciding
        own = dataset.groups(axis.average_over) if axis.average_over else {}
        clusters = dataset.groups(goal.cluster) if goal.cluster else {}
        sizes = Counter(own.get(item, "") for item in dataset.positions)
        total = sum(axis.weights.get(group, 1) for group in sizes)
        for item in sorted(dataset.positions):
            key, group = (goal.name, item), own.get(item, "")
            weights[key] = raced.weight * axis.weights.get(group, 1) / total / sizes[group]
            groups[key], names[key] = group, clusters.get(item, item)
            twins.append((firsts.setdefault((item, dataset.input_digest(item)), key), key))

    units: dict[str, Unit] = defaultdict(dict)
    apart = {key: f"{key[0]}/{name}" for key, name in names.items()}
    for key, cluster in merged_clusters(apart, twins).items():
        units[cluster][key] = weights[key]
    strata = defaultdict(list)
    for unit in sorted(units.values(), key=lambda unit: digest(["race", names[min(unit)]])):
        strata[frozenset(goal for goal, _ in unit), groups[min(unit)]].append(unit)
    return list(strata.values())
