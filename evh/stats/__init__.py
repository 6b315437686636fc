"""Aggregates, 95% intervals and paired tests: pure functions over finite numbers and classes."""

from evh.stats.aggregate import (
    Aggregate,
    ClassPairs,
    Clusters,
    Interval,
    Observation,
    Paired,
    Scale,
)
from evh.stats.aggregates import DEFAULT_AGGREGATE, aggregate_named
from evh.stats.clusters import are_too_few
from evh.stats.distributions import ALPHA
from evh.stats.planning import Plan, Spread, detectable_gap, items_to_settle, plan, smallest_gap
from evh.stats.significance import holm

__all__ = [
    "ALPHA",
    "DEFAULT_AGGREGATE",
    "Aggregate",
    "ClassPairs",
    "Clusters",
    "Interval",
    "Observation",
    "Paired",
    "Plan",
    "Scale",
    "Spread",
    "aggregate_named",
    "are_too_few",
    "detectable_gap",
    "holm",
    "items_to_settle",
    "plan",
    "smallest_gap",
]
