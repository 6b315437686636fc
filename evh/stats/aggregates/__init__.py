"""The aggregates that an axis can name. To add one, write its class and give it a line here."""

import re

from evh.stats.aggregate import Aggregate, Scale
from evh.stats.aggregates.classes import F1, MacroF1, Precision, Recall
from evh.stats.aggregates.mean import Mean
from evh.stats.aggregates.passes import AllPass, AnyPass
from evh.stats.aggregates.quantiles import P95, Median

AGGREGATES: dict[str, type[Aggregate]] = {
    "mean": Mean,
    "median": Median,
    "p95": P95,
    "precision": Precision,
    "recall": Recall,
    "f1": F1,
    "macro_f1": MacroF1,
    "pass@k": AnyPass,
    "pass^k": AllPass,
}
DEFAULT_AGGREGATE = "mean"
MOST_K = 9999
_WITH_K = re.compile(r"(.+[@^])(.*)")


def aggregate_named(name: str, scale: Scale = "any", positive: str = "true") -> Aggregate:
    """Raises a ValueError that says what to write instead."""
    with_k = _WITH_K.fullmatch(name)
    kind = AGGREGATES.get(f"{with_k[1]}k" if with_k else name)
    if kind is None:
        raise ValueError(f"`aggregate` is {name!r}, and must be one of {', '.join(AGGREGATES)}")
    if with_k and not re.fullmatch(r"[1-9][0-9]{0,3}", with_k[2]):
        raise ValueError(
            f"`aggregate` is {name!r}, and needs a number of passes from 1 to {MOST_K:,}, "
            f"as in '{with_k[1]}5'"
        )
    return kind(scale, positive, int(with_k[2]) if with_k else 1)
