"""The records of what a team did with its runs: rounds and choices."""

from evh.records.base import Part, Record
from evh.records.ids import Id, Name
from evh.records.runs import Scorer


class Shift(Part, frozen=True, kw_only=True):
    """An arm's deciding measure on either side of a scoring change."""

    arm: str
    measure: str
    before: float | None
    after: float | None
    scorer_before: Id | None
    scorer_after: Id | None


class RoundOpen(Record, frozen=True, kw_only=True, tag="round-open"):
    """Opens a round. This record's id is the round's identity."""

    dataset: Name
    scorer: Scorer | None
    """The working tree's. None where each arm's adapter scores it."""
    follows: Id | None = None
    """The round that the arms are carried from."""
    carried: dict[str, Id] = {}
    """Each carried arm's measured run."""
    changes: tuple[str, ...] = ()
    shifts: tuple[Shift, ...] = ()
    """What `--scoring` did to the carried arms."""


class RoundScoring(Record, frozen=True, kw_only=True, tag="round-scoring"):
    """A round was re-scored."""

    scorer: Id | None
    written: tuple[Id, ...]
    shifts: tuple[Shift, ...] = ()


class Verdict(Part, frozen=True, kw_only=True):
    """A decision as it stood."""

    measure: str
    leader: str | None
    contenders: tuple[str, ...]
    recommendation: str | None
    provisional: bool


class RoundClose(Record, frozen=True, kw_only=True, tag="round-close"):
    conclusion: str
    decision: Verdict
    scorers: tuple[Id, ...]
    read: tuple[Id, ...]
    """The runs and re-scores that the decision was read from."""
    retired: tuple[str, ...] = ()
    """The round's arms that were retired by then. Later retirements leave the round alone."""


class Promotion(Record, frozen=True, kw_only=True, tag="promote"):
    """Makes a measured run the goal's baseline."""

    arm: str
    run: Id


class Retirement(Record, frozen=True, kw_only=True, tag="retire"):
    """Takes an arm out of decisions and gates, or brings it back."""

    arm: str
    retired: bool


class Purge(Record, frozen=True, kw_only=True, tag="purge"):
    """Accounts for the one removal there is: a run that held a secret."""

    arm: str
    run: Id
    records: tuple[Id, ...]
    """The run and its re-scores."""
    files: tuple[str, ...]
    """Their files and blobs, from the store's folder."""


class Resolution(Record, frozen=True, kw_only=True, tag="resolve"):
    """Settles a merge: of the records that it supersedes, `keep` stays current."""

    keep: Id


class Calibration(Record, frozen=True, kw_only=True, tag="calibrate"):
    """A measure held against given labels. It lapses with the scorer's id."""

    scorer: Id
    measure: str
    labels: str
    """The label file's name, or `stored labels`."""
    labels_digest: Id
    threshold: float | None
    """From this value on, the measure counts as a yes. None where it is a class."""
    positive: str
    """The label that counts as a yes."""
    n: int
    """Labelled outputs that have a verdict."""
    no_verdict: int
    agreement: float | None
    kappa: float | None
    true_positive_rate: float | None
    true_negative_rate: float | None
