"""Results that a Python program made itself, and hands over as rows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from evh import findings
from evh.errors import EvhError
from evh.findings import Finding
from evh.importers.columns import Columns
from evh.importers.results import ImportedArm, ImportedTask, Result
from evh.importers.table import add_number, case_reader, in_number_order, transcript_in
from evh.phrases import listed
from evh.providers.output import Output
from evh.records.rows import USAGE_MEASURES
from evh.records.transcripts import last_reply
from evh.tables.jsontext import as_json
from evh.tables.table import Row, Table

SOURCE = "rows"
"""Stands where an import has its file's name."""
_TOKEN_COUNTS = ("input_tokens", "output_tokens")
_ANSWER_KEYS = ("output", "messages", "error", "score", "scores")
_KEYS = (
    *("id", "input", "expected", "context", "meta", "pass"),
    *(*_ANSWER_KEYS, *USAGE_MEASURES, *_TOKEN_COUNTS),
)


def read_rows(goal: str, arm: str, given: Iterable[Mapping[str, Any]]) -> ImportedTask:
    if not arm.strip():
        raise EvhError(findings.BAD_NAME, "the arm has no name", "give it one")
    rows = [_plain_row(row, number) for number, row in enumerate(_records(given), 1)]
    keys = list({key: None for row in rows for key in row})
    table = Table(SOURCE, lambda: enumerate(rows, 1), header=keys, unit="number")
    table.refuse_if_empty()
    _require(keys, ("id", "input"), "which item it is about")
    _require(keys, _ANSWER_KEYS, "its result")

    case_of = case_reader(table, Columns())
    passes: dict[str, list[Result]] = defaultdict(list)
    for number, row in table:
        repeat = table.text(row.get("pass"), number, "pass") if "pass" in keys else ""
        result = Result(case=case_of(row, number))
        _add_output(result, table, row, number, is_due="output" in keys or "messages" in keys)
        _add_numbers(result, table, row, number)
        passes[repeat].append(result)

    results = (result for each in passes.values() for result in each)
    measures = list({name: None for each in results for name in (*each.measures, *each.gaps)})
    imported = ImportedArm(
        name=arm,
        config={},
        passes=[passes[repeat] for repeat in sorted(passes, key=in_number_order)],
        tool="table",
        file=SOURCE,
        scorer=sorted(measures) or None,
    )
    return ImportedTask(name=goal, measures=measures, arms=[imported], notes=[*_unread(keys)])


def _records(rows: Any) -> Iterable[Any]:
    """Iterating over a data frame gives its columns, not its rows."""
    if hasattr(rows, "to_dicts"):
        return list(rows.to_dicts())
    return list(rows.to_dict("records") if hasattr(rows, "to_dict") else rows)


def _plain_row(given: Any, number: int) -> Row:
    """With an `Output` taken apart, and every value as JSON holds it."""
    place = f"{SOURCE} number {number}"
    if not isinstance(given, Mapping):
        message = f"{place} is a {type(given).__name__}, not a dict"
        raise EvhError(findings.BAD_ROW, message, 'give a list such as [{"id": 1, "output": "a"}]')
    row = {str(key): value for key, value in given.items()}
    if isinstance(output := row.get("output"), Output):
        details = {key: getattr(output, key) for key in _KEYS if hasattr(output, key)}
        row |= {key: value for key, value in details.items() if value is not None}
        row["output"] = output.value
    if isinstance(error := row.get("error"), BaseException):
        row["error"] = f"{type(error).__name__}: {error}"
    try:
        read: Row = as_json({key: row[key] for key in _KEYS if key in row}, place)
    except (TypeError, ValueError, RecursionError) as error:
        fix = "give texts, numbers, lists and dicts"
        raise EvhError(findings.BAD_ROW, f"{place} is not JSON: {error}", fix) from None
    return dict.fromkeys(row) | read


def _require(keys: list[str], one_of: tuple[str, ...], what: str) -> None:
    if not set(keys) & set(one_of):
        message = f"no row says {what}; their keys are {listed(keys, 12)}"
        raise EvhError(findings.NO_FIELD, message, f"give each one of {', '.join(one_of)}")


def _add_output(result: Result, table: Table, row: Row, number: int, *, is_due: bool) -> None:
    result.messages = transcript_in(table, row, number, "messages", lambda r: r.get("messages"))
    result.output = row["output"] if "output" in row else last_reply(result.messages or [])
    if error := row.get("error"):
        result.error = str(error)
    elif is_due and result.output is None:
        result.error = "its row has no output"
    result.has_output = result.output is not None


def _add_numbers(result: Result, table: Table, row: Row, number: int) -> None:
    scores = row.get("scores") or {}
    if not isinstance(scores, dict):
        message = f"{table.place(number)}: scores is not a dict"
        raise EvhError(findings.BAD_CELL, message, 'name each measure, as in {"correct": True}')
    beside = {key: row[key] for key in ("score", *USAGE_MEASURES) if key in row}
    for name, value in (scores | beside).items():
        match value:
            case {"reason": str(reason), "code": _}:  # An Unscored.
                result.gaps[name] = reason
                continue
            case {"value": value, "why": why}:  # A Score.
                result.why |= {name: str(why)} if why else {}
        add_number(result, name, table.number(value, number, name), name)
    for key in _TOKEN_COUNTS:
        count = table.number(row.get(key), number, key)
        setattr(result, key, None if count is None else round(count))


def _unread(keys: list[str]) -> Iterator[Finding]:
    if unread := [key for key in keys if key not in _KEYS]:
        message = f"these keys of the rows are not stored: {listed(unread, 12)}"
        fix = "put measures in `scores`, and fields to slice by in `meta`"
        yield Finding(findings.KEYS_LEFT_OUT, message, fix)
