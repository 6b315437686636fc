"""What every grader is given: the goal's settings, and a place to note facts about the item."""

import inspect
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from evh.identity.grading import Grading
from evh.project.goldens import output_text
from evh.project.items import Item
from evh.records.rows import Fact, Unscored
from evh.tables import reach

P = ParamSpec("P")
R = TypeVar("R")
Judge = Callable[[str], str]
_LONGEST_QUOTE = 200


class NoEvidence(Exception):
    """There is nothing to score from. `judge(prompt)` raises it where there is no reply.

    A scorer that lets it pass gives a gap for the item. `gap` is that gap, to return for a measure.
    """

    def __init__(self, code: str, reason: str) -> None:
        super().__init__(reason)
        self.gap = Unscored(reason, code)


@dataclass
class Context:
    """The first argument of every grader."""

    grading: Grading = field(default_factory=Grading)
    stored_cosine: Callable[[str, str], float] | None = None
    """Looks up a remote embedding model's cosine. None where the model runs on this machine."""
    stored_reply: Callable[[str], str | None] = lambda prompt: None
    """Looks up the judge's reply to a prompt, without asking for it."""
    on_unparseable: Callable[[str], None] = lambda reason: None
    """Told why the judge's latest reply could not be read."""
    measure: str = ""
    """The name that a model's reply is filed under."""
    facts: dict[str, Fact] = field(default_factory=dict)
    """These become the item's diagnostics."""
    baselines: Mapping[str, Any] | None = None
    """The promoted run's output for each item of the batch. None where no run is promoted."""
    reasons: list[str] | None = None
    """What the graders have said of their results. None where no reason is wanted."""
    is_from_model: bool = False
    """Whether the output is a chat model's whole reply, so that plain text means no tool call."""

    def explain(self, reason: str) -> None:
        if self.reasons is not None:
            self.reasons.append(reason)

    def explain_answer(self, answer: str) -> None:
        """Say what was taken to be the answer."""
        if self.reasons is not None:
            self.reasons.append(f"read {quoted(answer)}")

    def take_reason(self) -> str:
        """All that was said since the last was taken."""
        if not self.reasons:
            return ""
        reason, self.reasons = "; ".join(dict.fromkeys(self.reasons)), []
        return reason

    def answer(self, output: Any) -> Any:
        """The part of the output that the goal's `answer_field` names, or else all of it."""
        name = self.grading.answer_field
        answer = reach(output, name) if name and isinstance(output, dict) else output
        if answer is None and output is not None:
            raise NoEvidence("no_answer", f"the output has no `{name}`, the goal's `answer_field`")
        if is_blank(answer):
            self.facts["output_present"] = False
        return answer

    def answer_text(self, output: Any) -> str:
        return output_text(self.answer(output))

    def expected(self, item: Item) -> Any:
        """The item's `expected`, or else the text of its golden."""
        if item.expected_text_present:
            return item.golden_output_text if has_only_golden(item) else item.expected
        self.facts["expected_text_present"] = False
        if item.golden_output_error:
            raise NoEvidence("golden_output_error", item.golden_output_error)
        raise NoEvidence("no_expected", "the item has neither `expected` nor a golden")

    def accepted_texts(self, item: Item) -> list[str]:
        """A list in `expected` holds alternatives."""
        expected = self.expected(item)
        every = expected if isinstance(expected, list) else [expected]
        if texts := [output_text(each) for each in every if not is_blank(each)]:
            return texts
        self.facts["expected_text_present"] = False
        raise NoEvidence("no_expected", "the item's `expected` is empty")

    def unreadable(self, reason: str = "no answer can be read in the output") -> bool:
        """The result for a reply in which no answer can be read: wrong, and flagged."""
        self.facts["unreadable"] = True
        self.explain(reason)
        return False

    def clamped(self, value: float, low: float = 0, high: float = 1) -> float:
        if not low <= value <= high:
            self.facts["clamped"] = True
        return min(max(value, low), high)

    def judge_skipped(self, code: str, reason: str) -> NoEvidence:
        """The skip is on record from here on, whatever the scorer does with the exception."""
        if code == "unparseable":
            self.on_unparseable(reason)
        if "judge_skipped" not in self.facts:
            self.facts.update(judge_skipped=True, judge_skip_code=code, judge_skip_reason=reason)
        return NoEvidence(code, reason)


# A user's scorer calls `graders.exact(item, output)` with no context, so one must be at hand. This
# is no ContextVar, which the scorer's own threads would not see. A process scores one item at once.
_active: list[Context] = []


@contextmanager
def activated(context: Context) -> Iterator[None]:
    _active.append(context)
    try:
        yield
    finally:
        _active.pop()


def active_context() -> Context:
    """That of the scorer which is running. In plain Python, one with the default settings."""
    return _active[-1] if _active else Context()


def grader(function: Callable[Concatenate[Context, P], R]) -> Callable[P, R | Unscored]:
    """A grader's public form, which takes no context and returns a gap in place of raising."""

    @wraps(function)
    def public(*arguments: P.args, **options: P.kwargs) -> R | Unscored:
        try:
            return function(active_context(), *arguments, **options)
        except NoEvidence as missing:
            return missing.gap

    signature = inspect.signature(function)
    parameters = list(signature.parameters.values())[1:]
    vars(public)["__signature__"] = signature.replace(parameters=parameters)
    return public


def quoted(text: str) -> str:
    """The start of a text, for a reason."""
    more = "..." if len(text) > _LONGEST_QUOTE else ""
    return f'"{text[:_LONGEST_QUOTE].strip()}{more}"'


def has_only_golden(item: Item) -> bool:
    return item.expected in (None, "")


def decoded(value: Any) -> Any:
    """A spreadsheet's cell has its JSON as text."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def is_blank(value: Any) -> bool:
    return not value.strip() if isinstance(value, str) else value in (None, [], {})
