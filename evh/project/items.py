"""One case of a dataset, as a scorer sees it."""

from typing import Any

from msgspec import Struct


class Item(Struct, frozen=True, omit_defaults=True):
    id: str
    input: Any
    expected: Any = None
    context: Any = None
    meta: dict[str, Any] = {}
    golden_output_path: str | None = None
    golden_output_text: str | None = None
    """The golden file's content, serialised as outputs are."""
    golden_output_error: str | None = None
    """Why the golden file could not be used."""

    @property
    def expected_text_present(self) -> bool:
        """Whether a comparison has anything to compare with."""
        return bool(self.golden_output_text) or self.expected not in (None, "")


def labels_of(item: Item) -> tuple[Any, ...]:
    """What a reference's digest covers of one item."""
    failed = item.golden_output_error is not None
    return (
        item.id,
        item.expected,
        item.context,
        item.meta or None,
        item.golden_output_text,
        failed,
    )


class DerivedIds:
    """Ids for items that have none: the input's digest, with `-2` for a second copy."""

    def __init__(self) -> None:
        self._copies: dict[str, int] = {}

    def next(self, input_digest: str) -> str:
        copy = self._copies[input_digest] = self._copies.get(input_digest, 0) + 1
        return input_digest if copy == 1 else f"{input_digest}-{copy}"
