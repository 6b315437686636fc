"""A file of labels for outputs, to hold a measure against."""

from pathlib import Path
from typing import NamedTuple

from evh import findings
from evh.errors import EvhError
from evh.tables import composed, read_table

YES, NO = "true", "false"
_WORDS = dict.fromkeys(("true", "yes", "y", "pass", "correct"), YES) | dict.fromkeys(
    ("false", "no", "n", "fail", "incorrect"), NO
)


class LabelRow(NamedTuple):
    item: str
    arm: str | None
    value: str


def read_labels(file: Path, id_field: str, label_field: str) -> list[LabelRow]:
    """A row with an empty label is not yet labelled, and is passed over.

    Ids, arms and labels are given in their composed Unicode form.
    """
    labels: dict[tuple[str, str | None], LabelRow] = {}
    with file.open("rb") as handle:
        table = read_table(str(file), handle, [id_field, label_field])
        get_id, get_label = table.field(id_field), table.field(label_field)
        get_arm = table.field("arm") if table.has("arm") else None
        for line, row in table:
            given = get_label(row)
            if given is None or not str(given).strip():
                continue
            label = LabelRow(
                composed(table.text(get_id(row), line, id_field)),
                composed(table.text(get_arm(row), line, "arm")) if get_arm else None,
                plain_class(table.text(given, line, label_field)),
            )
            if labels.setdefault(label[:2], label) != label:
                message = f"{table.place(line)} labels item {label.item!r} again, and differently"
                raise EvhError(
                    findings.DUPLICATE_ID, message, "keep one label for each item and arm"
                )
    if not labels:
        raise EvhError(
            findings.NO_LABELS, f"{file} has no label", f"fill in the field `{label_field}`"
        )
    return list(labels.values())


def plain_class(text: str) -> str:
    """One spelling for what people type in several: Yes and TRUE, or 1 and 1.0."""
    try:
        return f"{float(text.replace(',', '.')):.12g}"
    except ValueError:
        return _WORDS.get(text.casefold(), composed(text.casefold()))
