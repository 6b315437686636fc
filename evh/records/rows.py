"""The rows of blobs: one line of JSON for each item."""

from typing import Any, Literal

from msgspec import UNSET, Struct

REDACTED = "[REDACTED]"
"""What stands in stored text where a secret was."""

NOT_RUN = "not_run"
"""The error of an output that was never asked for, which is no failure of the system."""
ERASED_CODE = "erased"
"""The error that an erased output or reply is read with, which is no failure either."""
USAGE_MEASURES = ("cost_usd", "seconds", "tokens")
"""The measures that come from the run, not from the scorer."""
FLAGS = (
    "clamped",
    "expected_is_list",
    "followed_position",
    "golden_output_error",
    "judge_skipped",
    "missing_criteria",
    "renormalized",
    "too_slow",
    "unreadable",
)
"""The diagnostics that call for attention, and that every view counts."""


class Gap(Struct, frozen=True, gc=False):
    """Why something has no value."""

    code: str
    reason: str

    def __str__(self) -> str:
        return f"{self.code}: {self.reason}"


class Classes(Struct, frozen=True, gc=False):
    """A measure that is a predicted and an actual class, for precision, recall and F1."""

    predicted: str
    actual: str


Value = int | float | Classes
Fact = bool | int | float | str


class Unscored(Struct, frozen=True):
    """Return this, for an item or for one measure, where there is no honest number to give."""

    reason: str
    code: str = "unscored"

    def __bool__(self) -> bool:
        raise TypeError(f"a gap is neither true nor false; return it as it is ({self.reason})")


class Score(Struct, frozen=True):
    """Return this in place of a measure's value, to say why it is what it is."""

    value: Any
    why: str | None = None
    """Shown wherever the item is. It is text, and moves no number."""

    def __bool__(self) -> bool:
        raise TypeError("a Score is neither true nor false; use its `value`")


class Call(Struct, frozen=True, omit_defaults=True, gc=False):
    """What one output took. What is unknown is None, never 0."""

    seconds: float | None = None
    tokens: int | None = None
    """Input and output tokens together."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    cached_tokens: int | None = None
    """Those of the input tokens that were read from a cache."""
    reasoning_tokens: int | None = None
    """Those of the output tokens that were spent on reasoning."""


class InputRow(Struct, frozen=True):
    """An item without its labels: all that an adapter gets to see."""

    id: str
    input: Any


class Origin(Struct, frozen=True, omit_defaults=True):
    """The version of the system that made some of a run's outputs."""

    code: str | None = None
    """The adapter's code id."""
    files: dict[str, str] | None = None
    """The digests of the repository's files that were loaded or named, and that the code id does
    not cover, by their paths from the project's root. None where they were not recorded."""
    endpoint: str | None = None
    """A digest of a chat model's address, where the environment chose it."""
    opened: dict[str, str] = {}
    """The digests of the first undeclared files that it read. A change there makes nothing stale,
    but keeps the outputs from being used again."""
    written: tuple[str, ...] = ()
    """The files that a command names and writes, such as a log. `code` leaves them out."""
    conversations: bool = False
    """A chat model got lists of messages as conversations. The first release sent them as text."""


class OutputHead(Struct, omit_defaults=True, gc=False):
    """An output row less the output, which views have no need to decode."""

    id: str
    input_digest: str
    """Of the dataset's own value, before redaction."""
    call: Call | None = None
    crashes: int = 0
    """How many earlier commands called this same system for the item, and it crashed or hung."""


class OutputRow(OutputHead, omit_defaults=True, gc=False):
    """What the system under test answered."""

    output: Any = UNSET
    """Absent where the call failed, or where only scores were imported."""
    error: Gap | None = None
    """Why the call failed, or was not made."""
    redacted: bool = False
    """Whether redaction changed the output, which can change its score."""
    finish_reason: str | None = None
    """Why a chat model stopped, in its server's words."""
    reasoning: str | None = None
    """What a chat model wrote before its answer."""
    messages: list[Any] | None = None
    """The whole conversation, as OpenAI chat messages. It needs format 2."""
    origin: int = 0
    """Which of the run's `origins` made it."""
    origins: tuple[Origin, ...] = ()
    """On a run's first row only. Without them, the record's `instrument` says all that is known."""

    @property
    def uncalled(self) -> bool:
        return self.error is not None and self.error.code == NOT_RUN

    @property
    def crashed(self) -> bool:
        """Whether the failure may be the system's own doing, and not its provider's."""
        return self.error is not None and self.error.code in ("adapter_error", "timeout")

    @property
    def failed(self) -> bool:
        return self.error is not None and self.error.code not in (NOT_RUN, ERASED_CODE)


class ScoreRow(Struct, omit_defaults=True, gc=False):
    """What a scorer made of one output."""

    id: str
    status: Literal["completed", "error", "unevaluated"] = "completed"
    measures: dict[str, Value] = {}
    gap: Gap | None = None
    """Why the item has no measures at all."""
    gaps: dict[str, Gap] | None = None
    """The measures that apply to the item and could not be taken."""
    diagnostics: dict[str, Fact] | None = None
    """Facts about the scoring that are not measures, such as `judge_skipped`."""
    why: dict[str, str] | None = None
    """The reason for each measure that has one. It needs format 2."""

    @property
    def every_gap(self) -> list[Gap]:
        return [*filter(None, [self.gap]), *(self.gaps or {}).values()]


class ReplyRow(Struct, frozen=True, omit_defaults=True):
    """A paid answer that scoring rests on: a judge's reply, or a remote model's cosine."""

    id: str
    """The item that it was asked for."""
    key: str
    """The hash of the prompt, the model and its parameters."""
    measure: str
    reply: str = ""
    call: Call | None = None
    error: Gap | None = None
    """Why there is no reply to use. It is kept so that a re-score gives the same gap."""
