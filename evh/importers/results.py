"""What a log holds, in terms that belong to no tool."""

from collections.abc import MutableMapping, Sequence
from typing import Any

from msgspec import Struct

from evh.findings import Finding

ID_SEPARATOR = "/"
"""Between the parts of an id that several fields make."""
TRUNCATED = "truncated"


class Case(Struct, kw_only=True, omit_defaults=True):
    """One item as the tool recorded it."""

    id: str | None
    """None where the tool has no stable id: it is then derived from the input's digest."""
    joins_by_input: bool = False
    """Whether an item with this input will do, where the dataset lacks the id."""
    input: Any
    """None where the rows join the goal's dataset by id."""
    expected: Any = None
    context: Any = None
    meta: dict[str, Any] = {}
    place: str | None = None
    """The file and line, for messages."""


class Result(Struct, kw_only=True, omit_defaults=True):
    """One answer to one case, with the tool's own scores."""

    case: Case
    output: Any = None
    has_output: bool = True
    messages: list[Any] | None = None
    """The conversation, as OpenAI chat messages."""
    error: str | None = None
    """Why there is no output that another scorer could use. The tool may have scored it still."""
    error_code: str = "adapter_error"
    measures: dict[str, float] = {}
    gaps: dict[str, str] = {}
    """For each measure that has no value, the reason."""
    why: dict[str, str] = {}
    """The tool's reason for each value that has one."""
    seconds: float | None = None
    tokens: int | None = None
    """Where only the total is known."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None


Results = MutableMapping[str, Result]
"""One pass, by the ids of its items."""


class ImportedArm(Struct, kw_only=True):
    """One model, set up one way, on one task."""

    name: str
    config: dict[str, Any]
    passes: Sequence[Sequence[Result]]
    """The first pass, then its repeats. Those of a table lie on a shelf, and are read as copies."""
    tool: str
    """`inspect`, `lm-eval`, `promptfoo` or `table`."""
    file: str
    """The log's base name."""
    scorer: Any
    """The tool's description of its scorer: equal for logs scored alike, None if unscored."""
    plain_name: str | None = None
    """For a log: its name before anything was added to tell it from others."""
    notes: list[Finding] = []
    """What is stored with the run, and shown in every view of it."""


class ImportedTask(Struct, kw_only=True):
    """The arms that answered the same items."""

    name: str
    measures: list[str]
    """The first decides."""
    arms: list[ImportedArm]
    notes: list[Finding]
    """What is said once, on import."""
    lower_is_better: frozenset[str] = frozenset()
    """The measures of which the tool says so."""
    aggregate: str | None = None
    """How the tool combines the passes of the first measure, where that is not by their mean."""
    answer_field: str | None = None
    """The part of an output that the label is about, where that is not all of it."""
