"""What graders share: the goal's settings, what is compared, and how they say that they cannot."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, ParamSpec

from evh.identity.grading import Grading
from evh.project.goldens import output_text
from evh.project.items import Item
from evh.records.rows import Fact, Unscored
from evh.tables import reach

P = ParamSpec("P")


@dataclass
class Current:
    """Set by evh around each item. A scorer's process does one item at a time."""

    grading: Grading = field(default_factory=Grading)
    stored_cosine: Callable[[str, str], float] | None = None
    measure: str = ""
    """The name that a model's reply is filed under."""
    facts: dict[str, Fact] = field(default_factory=dict)
    """These become the item's diagnostics."""


current = Current()


class NoEvidence(Exception):
    def __init__(self, code: str, reason: str) -> None:
        super().__init__(reason)
        self.gap = Unscored(reason, code)


def grader(function: Callable[P, float]) -> Callable[P, float | Unscored]:
    @wraps(function)
    def graded(*arguments: P.args, **options: P.kwargs) -> float | Unscored:
        try:
            return function(*arguments, **options)
        except NoEvidence as lack:
            return lack.gap

    return graded


def judge_skipped(code: str, reason: str) -> NoEvidence:
    """The skip is on record from here on, whatever the scorer does with the exception."""
    if "judge_skipped" not in current.facts:
        current.facts.update(judge_skipped=True, judge_skip_code=code, judge_skip_reason=reason)
    return NoEvidence(code, reason)


def clamped(value: float, low: float = 0, high: float = 1) -> float:
    if not low <= value <= high:
        current.facts["clamped"] = True
    return min(max(value, low), high)


def answer_of(output: Any) -> Any:
    name = current.grading.answer_field
    answer = reach(output, name) if name and isinstance(output, dict) else output
    if answer is None and output is not None:
        raise NoEvidence("no_answer", f"the output has no `{name}`, the goal's `answer_field`")
    if is_blank(answer):
        current.facts["output_present"] = False
    return answer


def expected_of(item: Item) -> Any:
    """The item's `expected`, or else the text of its golden."""
    if item.expected_text_present:
        return item.golden_output_text if has_only_golden(item) else item.expected
    current.facts["expected_text_present"] = False
    if item.golden_output_error:
        raise NoEvidence("golden_output_error", item.golden_output_error)
    raise NoEvidence("no_expected", "the item has neither `expected` nor a golden")


def has_only_golden(item: Item) -> bool:
    return item.expected in (None, "")


def accepted_texts(item: Item) -> list[str]:
    """A list in `expected` holds alternatives."""
    expected = expected_of(item)
    every = expected if isinstance(expected, list) else [expected]
    if texts := [output_text(each) for each in every if not is_blank(each)]:
        return texts
    current.facts["expected_text_present"] = False
    raise NoEvidence("no_expected", "the item's `expected` is empty")


def is_blank(value: Any) -> bool:
    return not value.strip() if isinstance(value, str) else value in (None, [], {})
