"""The grader of ranked lists. Its measures are trec_eval's."""

import math
import re
from collections.abc import Iterable
from typing import Any

from evh.graders.context import Context, NoEvidence, decoded, grader, is_blank
from evh.phrases import listed
from evh.project.items import Item

MEASURES = ("recall", "precision", "average_precision", "reciprocal_rank", "ndcg")
_ID_KEYS = ("id", "doc_id", "docid", "document_id")
_GRADE_KEYS = ("grade", "relevance", "rel", "score")
_SEVERAL_IN_TEXT = re.compile(r"[,;|\n]")
_MOST_NAMED = 10
_NO_RANKING = (
    "the output is no list of ids, or of objects with an `id` (if it has one in a field, name that "
    "as the goal's `answer_field`)"
)


@grader
def retrieval(
    context: Context, item: Item, output: Any, *, k: int = 10, measure: str | None = None
) -> dict[str, float] | float:
    """How well the first `k` ids of a ranked list cover the relevant ids in `expected`.

    It gives recall, precision, average_precision, reciprocal_rank and ndcg, or just `measure`.
    """
    if type(k) is not int or k < 1:
        raise TypeError(f"`k` is a whole number from 1 up, not {k!r}")
    if measure not in (None, *MEASURES):
        raise TypeError(f"`measure` is one of {', '.join(MEASURES)}, not {measure!r}")
    grades = _relevant(context, item)
    try:
        top = _ranking(context.answer(output))[:k]
    except ValueError:
        context.unreadable(_NO_RANKING)
        top = []
    ranks = [rank for rank, each in enumerate(top, 1) if each in grades]
    ideal = sorted(grades.values(), reverse=True)[:k]
    values = {
        "recall": len(ranks) / len(grades),
        "precision": len(ranks) / k,
        "average_precision": sum(n / rank for n, rank in enumerate(ranks, 1)) / len(grades),
        "reciprocal_rank": 1 / ranks[0] if ranks else 0,
        "ndcg": _gain(grades.get(each, 0) for each in top) / _gain(ideal),
    }
    context.explain(_reason(ranks, [each for each in grades if each not in top], k))
    return values[measure] if measure else values


def _gain(grades: Iterable[float]) -> float:
    return math.fsum(grade / math.log2(rank + 1) for rank, grade in enumerate(grades, 1))


def _reason(ranks: list[int], missed: list[str], k: int) -> str:
    reason = f"{len(ranks)} of {len(ranks) + len(missed)} relevant in the first {k}"
    if ranks:
        reason += f", at rank {listed(map(str, ranks), _MOST_NAMED)}"
    return f"{reason}; missed {listed(missed, _MOST_NAMED)}" if missed else reason


def _relevant(context: Context, item: Item) -> dict[str, float]:
    """The grade of each id whose grade is above 0."""
    expected = decoded(context.expected(item))
    try:
        if isinstance(expected, dict):
            pairs = list(expected.items())
        else:
            pairs = [_graded(each) for each in _as_list(expected)]
        grades = {_id(each): _number(grade) for each, grade in pairs}
    except ValueError:
        reason = "the item's `expected` is neither a list of ids, nor ids with their grades"
        raise NoEvidence("bad_expected", reason) from None
    if relevant := {each: grade for each, grade in grades.items() if grade > 0}:
        return relevant
    raise NoEvidence("no_expected", "the item's `expected` has no relevant id")


def _graded(entry: Any) -> tuple[Any, Any]:
    if isinstance(entry, dict):
        return entry, next((entry[key] for key in _GRADE_KEYS if key in entry), 1)
    return (entry[0], entry[1]) if isinstance(entry, list) and len(entry) == 2 else (entry, 1)


def _ranking(answer: Any) -> list[str]:
    """Ids that come with scores and no order go by their scores, with ties as in trec_eval."""
    answer = [] if is_blank(answer) else decoded(answer)
    if isinstance(answer, dict):
        return sorted(answer, key=lambda each: (_number(answer[each]), each), reverse=True)
    if not isinstance(answer, list | tuple):
        raise ValueError
    return list(dict.fromkeys(_id(_graded(each)[0]) for each in answer))


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, str) and _SEVERAL_IN_TEXT.search(value):
        raise ValueError
    return value if isinstance(value, list) else [value]


def _id(value: Any) -> str:
    """7 and "7" are one id, as the keys of a JSON object are always text."""
    if isinstance(value, dict):
        value = next((value[key] for key in _ID_KEYS if key in value), None)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) not in (str, int):
        raise ValueError
    return str(value)


def _number(value: Any) -> float:
    if not isinstance(value, int | float | str) or not math.isfinite(number := float(value)):
        raise ValueError
    return number
