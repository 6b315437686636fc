"""What people, or models in their place, say of outputs and items."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from evh.records.base import Record
from evh.records.ids import Id, digest
from evh.records.text import StoredOutput, output_digest, text_digest

LabelValue = bool | float | str
"""Yes or no, a number, or a class."""
LabelKey = tuple[str | None, ...]


class Label(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """One person's judgement, and a row of a `Labels` record."""

    id: str
    """The item's."""
    input_digest: str
    about: Literal["output", "pair", "expected"] = "output"
    """One measure of one output; which of two is better; or that the expected value is wrong."""
    measure: str | None = None
    output_digest: str | None = None
    """As `labelled_digest` gives it."""
    other_digest: str | None = None
    """Of a pair's second output."""
    expected_digest: str | None = None
    """Of the expected value that is wrong, so that the remark lapses once that is edited."""
    value: LabelValue | None = None
    """None withdraws an earlier label. For a pair: 1 if the first is better, 0 if the second is,
    and 0.5 for a tie. For an expected value: true."""
    random: bool = False
    """Whether the output came up in the random sample. Otherwise it was picked."""
    note: str | None = None
    """Never in the row: it is text, and lies apart under its digest."""
    note_digest: str | None = None
    who: str = ""
    """Never in the row: it is the record's."""

    @property
    def key(self) -> LabelKey:
        """What is judged. A person has one label for each."""
        outputs = self.output_digest, self.other_digest
        return self.about, self.measure, self.id, self.input_digest, *outputs

    def turned(self) -> "Label":
        """A pair's label, with the two outputs the other way round."""
        value = None if self.value is None else 1 - float(self.value)
        first, second = self.other_digest, self.output_digest
        return replace(self, output_digest=first, other_digest=second, value=value)

    def as_stored(self) -> "Label":
        """A pair has one order, whichever it was shown in."""
        in_order = self.about != "pair" or (self.output_digest or "") <= (self.other_digest or "")
        return self if in_order else self.turned()


class Labels(Record, frozen=True, kw_only=True, tag="labels"):
    """A batch of one person's labels.

    It supersedes their earlier batches only in the rows whose key it has too.
    """

    who: str
    """Git's `user.name`, or a model's name."""
    measures: tuple[str, ...] = ()
    counts: dict[str, int]
    """For a reviewer: how many rows are `random`, `picked`, `pair`, `expected` and `withdrawn`."""
    rows: tuple[Id, ...]
    notes: tuple[Id, ...] = ()
    """The files with the text of the rows' notes."""


def labelled_digest(row: StoredOutput) -> str | None:
    """What a label of this output is tied to. None where there is nothing to look at.

    A transcript counts, since an agent can end two different attempts with the same words.
    """
    answer = output_digest(row)
    transcript = text_digest(row.messages) if row.messages else row.messages_digest
    return digest([answer, transcript]) if transcript else answer
