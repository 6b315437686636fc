"""The records that hold scores: measured runs and their re-scores."""

from typing import Any, Literal

from msgspec import field

from evh.records.base import Part, Record
from evh.records.ids import Id, Name
from evh.records.rows import Gap

Role = Literal["result", "aside", "smoke", "tune", "replay"]
BlobKind = Literal["inputs", "outputs", "scores", "replies"]
TextKind = Literal["inputs", "outputs", "messages", "reasons", "replies"]
BLOB_KINDS: tuple[BlobKind, ...] = ("inputs", "outputs", "scores", "replies")
TEXT_KINDS: tuple[TextKind, ...] = ("inputs", "outputs", "messages", "reasons", "replies")


class Scorer(Part, frozen=True, kw_only=True):
    id: Id
    source: str
    """A path from the project's root, `builtin:NAME`, or `imported:TOOL`."""
    files: dict[str, str] = {}
    """The digest of each file that the id covers."""
    settings: dict[str, Any] = {}
    """What else the id covers: built-in graders, their options, the band, the models."""
    packages: dict[str, str] = {}
    """The versions of the installed packages that it imports. They are not in the id."""
    uses_judge: bool = False
    warnings: tuple[str, ...] = ()


class Reference(Part, frozen=True, kw_only=True):
    """The labels that outputs were scored against."""

    name: str
    """The dataset's name, or the file given as `--reference`."""
    digest: str
    """Of the labels of just this run's items, in any order."""


class Instrument(Part, frozen=True, kw_only=True):
    """What made the outputs."""

    kind: str
    """`python`, `command`, `http`, `chat` or `import`."""
    adapter: str
    """The adapter's path, the model's name, or the name of the imported file."""
    code: Id | None = None
    """The adapter's code id, less its scoring."""
    settings: dict[str, Any] = {}
    """What else the goal file says of how the arm is called, such as its prompt."""
    files: dict[str, str] = {}
    """The digests of the files that the arm declares."""
    version: str | None = None
    evh: str
    python: str


class Tally(Part, frozen=True, kw_only=True):
    """One measure of one pass, for a reviewer. Views compute theirs from the rows."""

    mean: float | None
    """For classes, the share that is right."""
    n: int
    unscored: int


class Summary(Part, frozen=True, kw_only=True):
    items: int
    measures: dict[str, Tally] = {}
    gaps: dict[str, int] = {}
    """For each code, how many items have such a gap."""
    flags: dict[str, int] = {}
    """For each diagnostic that calls for attention, how many items have it."""
    left_out: int = 0
    """Items of the run that the dataset no longer has."""


class Blobs(Part, frozen=True, kw_only=True):
    """The hashes of the record's JSON Lines files, each kind in order."""

    inputs: tuple[Id, ...] = ()
    outputs: tuple[Id, ...] = ()
    scores: tuple[Id, ...] = ()
    replies: tuple[Id, ...] = ()


class TextBlobs(Part, frozen=True, kw_only=True):
    """The hashes of the files that hold a record's text. They may hold others' text too."""

    inputs: tuple[Id, ...] = ()
    outputs: tuple[Id, ...] = ()
    messages: tuple[Id, ...] = ()
    reasons: tuple[Id, ...] = ()
    """Why a call failed, what a model reasoned, and why an item got its score or has none."""
    replies: tuple[Id, ...] = ()


class Drop(Part, frozen=True, kw_only=True):
    """Why a run holds only some of the items: a race showed that its arm is not the best."""

    by: str
    """The arm that gave the most evidence."""
    measure: str
    better: Literal["higher", "lower"]
    of: int
    """How many items the dataset had."""
    suite: Name | None = None
    """The suite on whose score the race was run."""


class Scored(Record, frozen=True, kw_only=True):
    arm: str
    role: Role
    """Only a `result` is read, supersedes or is superseded."""
    dataset: Name
    scorer: Scorer | None
    """None where the outputs are stored unevaluated."""
    reference: Reference
    summary: Summary
    evaluation_error: Gap | None = None
    """The first failure of the scorer. A re-score completes what it left. Format 2 has its
    reason only in the rows."""
    blobs: Blobs
    text: TextBlobs | None = None
    """In format 2, whose `blobs` hold no text. None in format 1."""
    dropped: Drop | None = None
    """It needs format 2. A re-score has that of its run."""

    @property
    def scorer_id(self) -> str | None:
        return self.scorer.id if self.scorer else None


class Run(Scored, frozen=True, kw_only=True, tag="run"):
    """One pass of an arm over a dataset: its outputs and their first scores."""

    config: dict[str, Any] = {}
    instrument: Instrument
    outputs: int
    """How many items have an output."""
    fingerprint: Id
    """The hash of the outputs less their timings: equal for passes that answered alike."""
    redacted: int = 0
    """How many outputs redaction changed."""
    repeats: Id | None = None
    """The first pass that this one repeats."""
    pass_number: int = 1
    extends: Id | None = None
    """The run whose outputs this top-up or retry reuses."""
    earlier_failures: int = 0
    """Failed calls in the runs that it extends."""
    replays: Id | None = None
    """The run whose stored inputs were run again."""

    @property
    def has_outputs(self) -> bool:
        """False where only scores were imported. A run of failures has errors to score."""
        return self.outputs > 0 or self.instrument.kind != "import"


class Derivation(Part, frozen=True, kw_only=True):
    run: Id = field(name="from")
    scorer: Id = field(name="with")


class Before(Part, frozen=True, kw_only=True):
    """How the run was read until this re-score."""

    record: Id
    scorer: Id | None
    reference: Reference
    measures: dict[str, Tally]


class Rescore(Scored, frozen=True, kw_only=True, tag="rescore"):
    """A measured run's outputs, scored again."""

    derived: Derivation
    before: Before
    changed: int
    """How many items' scores differ from before."""
