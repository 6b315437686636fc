"""Aggregates, 95% intervals and paired tests: pure functions over finite numbers and classes."""

from evh.stats.estimates import holm, interval, paired, value
from evh.stats.model import CLASS_AGGREGATES, Aggregate, ClassPairs, Observation, Paired, Statistic
from evh.stats.planning import items_to_settle, smallest_gap

__all__ = [
    "CLASS_AGGREGATES",
    "Aggregate",
    "ClassPairs",
    "Observation",
    "Paired",
    "Statistic",
    "holm",
    "interval",
    "items_to_settle",
    "paired",
    "smallest_gap",
    "value",
]
