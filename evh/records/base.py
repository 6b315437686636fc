"""What every record has."""

from datetime import UTC, datetime
from typing import Annotated

from msgspec import Meta, Struct, field

from evh.records.ids import Id, Name

NEWEST_FORMAT = 2
"""The newest format that this evh reads. A record is written in the oldest that can hold it."""


def now() -> datetime:
    return datetime.now(UTC)


class Part(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """A record, or an object inside one."""


class Record(Part, frozen=True, kw_only=True, tag_field="kind"):
    # A default that comes from a factory is always written out.
    format: Annotated[int, Meta(ge=1)] = field(default_factory=lambda: 1)
    at: Annotated[datetime, Meta(tz=True)] = field(default_factory=lambda: now())
    """The writer's clock. It breaks ties, and never outranks `generation`."""
    goal: Name
    subject: tuple[str, ...] | None = None
    """From format 2 on: what the record competes for, or nothing. Any later evh can read it."""
    why: str | None = None
    round: Name | None = None
    """The label of the round that this belongs to, for a reviewer."""
    round_id: Id | None = None
    """That round's identity: its open record."""
    supersedes: tuple[Id, ...] = field(default_factory=lambda: ())
    """The records that were current for the same subject."""
    generation: Annotated[int, Meta(ge=1)] = field(default_factory=lambda: 1)
    """One more than the greatest among those it supersedes."""
    renames: tuple[str, ...] = ()
    """From format 2 on: the keys of the renames that came before it. Left out unless it uses a name
    that one of them took away."""
