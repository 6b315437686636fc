"""Items whose expected value someone has called wrong, with the place to edit."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from evh.analysis.reader import Reader
from evh.project.datasets import places_of
from evh.project.items import Item
from evh.records.ids import digest
from evh.records.labels import Label


class WrongExpected(Struct, kw_only=True):
    """A remark that an item's expected value is wrong. It lapses once that value is edited."""

    id: str
    place: str
    """The dataset's file and line, or the golden file."""
    expected: Any
    who: str
    note: str | None


def blank_remark(reader: Reader, item: str) -> Label | None:
    """The label that would say so. None where the dataset gives the item no expected value."""
    dataset = reader.dataset_with_text(reader.goal.dataset)
    if dataset is None or item not in dataset or (expected := _expected(dataset[item])) is None:
        return None
    asked = dataset.input_digest(item) or ""
    return Label(id=item, input_digest=asked, about="expected", expected_digest=digest(expected))


def wrong_expected(reader: Reader, labels: Iterable[Label]) -> list[WrongExpected]:
    """In the dataset's order."""
    remarks = [each for each in labels if each.about == "expected" and is_in_force(reader, each)]
    if not remarks:
        return []
    project, goal = reader.project, reader.goal
    dataset, redact = project.dataset(goal), project.redactor(goal).value
    places = places_of({each.id for each in remarks}, dataset, project.tree, goal.fields)
    found = []
    for remark in sorted(remarks, key=lambda each: (dataset.positions[each.id], each.who)):
        item, place = dataset[remark.id], places[remark.id]
        if item.expected is None:
            place = f"{item.golden_output_path}, named in {place}"
        expected = redact(_expected(item))
        found.append(
            WrongExpected(
                id=item.id, place=place, expected=expected, who=remark.who, note=remark.note
            )
        )
    return found


def is_in_force(reader: Reader, remark: Label) -> bool:
    now = blank_remark(reader, remark.id)
    return now is not None and (now.key, now.expected_digest) == (
        remark.key,
        remark.expected_digest,
    )


def _expected(item: Item) -> Any:
    return item.golden_output_text if item.expected is None else item.expected
