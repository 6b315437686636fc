"""What the flags of `evh import` say: which fields make which arms, and which rows count."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from evh import findings
from evh.errors import EvhError
from evh.findings import Finding
from evh.phrases import hint, listed
from evh.tables.table import Getter, Row, Table, folded
from evh.tables.unicode import composed

_MOST_VALUES = 1000


@dataclass(kw_only=True)
class Columns:
    """Which fields hold what: an arm's as `[ARM=]FIELD`, `where` as `FIELD=VALUE`."""

    ids: Sequence[str] = ()
    inputs: Sequence[str] = ()
    expected: str | None = None
    context: str | None = None
    meta: Sequence[str] = ()
    outputs: Sequence[str] = ()
    messages: Sequence[str] = ()
    scores: Sequence[str] = ()
    arm: str | None = None
    arm_field: str | None = None
    repeat_field: str | None = None
    where: Sequence[str] = ()
    rows: str | None = None
    """Where in a JSON document the rows lie."""

    @property
    def names_results(self) -> bool:
        return bool(self.outputs or self.messages or self.scores)

    @property
    def wanted(self) -> list[str]:
        named = [*self.ids, self.expected, self.context, self.arm_field, self.repeat_field]
        named += [
            *self.inputs,
            *self.meta,
            *(s.rpartition("=")[2] for s in (*self.outputs, *self.messages, *self.scores)),
            *(condition.partition("=")[0] for condition in self.where),
        ]
        return [*filter(None, named), "id", "custom_id", "input", "expected", "output"]


@dataclass
class ArmFields:
    output: Getter | None
    scores: dict[str, tuple[str, Getter]]
    """Each measure's field."""
    messages: tuple[str, Getter] | None = None


def arm_fields(table: Table, columns: Columns, file_name: str | None) -> dict[str, ArmFields]:
    """By the arms' names. `file_name` stands for this file among several."""
    outputs = [_split(table, each) for each in columns.outputs]
    scores = [_split(table, each) for each in columns.scores]
    messages = [_split(table, each) for each in columns.messages]
    if not outputs and not messages and table.has("output"):
        outputs = [] if any(arm for arm, _ in scores) else [(None, "output")]
    if not outputs and not messages and not scores:
        message = f"nothing says where {table.name} has its outputs or scores"
        fix = f"add --output FIELD or --score FIELD; it has {listed(table.names, 12)}"
        raise EvhError(findings.NO_FIELD, message, fix)
    named = columns.arm or ("" if columns.arm_field else file_name)
    stem = Path(table.name).stem
    arms: dict[str, ArmFields] = {}
    for arm, field in outputs:
        lone = named if named is not None else stem if field == "output" else field
        name = arm or (lone if len(outputs) == 1 else field)
        if name in arms:
            raise EvhError(
                findings.USAGE, f"two --output flags are for the arm {name!r}", "drop one"
            )
        arms[name] = ArmFields(table.field(field), {})
    for arm, field in messages:
        if arm is None and len(outputs) > 1:
            message = f"--messages {field} could be any arm's"
            raise EvhError(findings.USAGE, message, f"write --messages ARM={field}")
        lone = next(iter(arms)) if outputs else stem if named is None else named
        name = arm or (lone if outputs or len(messages) == 1 else field)
        source = arms.setdefault(name, ArmFields(None, {}))
        if source.messages:
            message = f"two --messages flags are for the arm {name!r}"
            raise EvhError(findings.USAGE, message, "drop one, or write --messages ARM=FIELD")
        source.messages = field, table.field(field)
    with_output = list(arms)
    for (arm, field), measure in zip(scores, _measures(table, scores), strict=True):
        if arm is None and len(with_output) > 1:
            message = f"--score {field} could be any arm's"
            raise EvhError(findings.USAGE, message, f"write --score ARM={field}")
        name = arm or next(iter(with_output), stem if named is None else named)
        own = arms.setdefault(name, ArmFields(None, {})).scores
        if own.setdefault(measure, (field, table.field(field)))[0] != field:
            message = f"--score {own[measure][0]} and {field} would both be the measure {measure}"
            raise EvhError(
                findings.USAGE, message, "write --score ARM=FIELD if they are two arms' scores"
            )
    if columns.arm and list(arms) != [columns.arm]:
        message = f"--arm names one arm, and the other flags name {listed(arms)}"
        raise EvhError(findings.USAGE, message, "drop --arm, or use --arm-prefix")
    return arms


def _measures(table: Table, scores: list[tuple[str | None, str]]) -> list[str]:
    """Arms can be compared only on measures of one name, whatever their columns are called."""
    names = [
        _less_arm(field if table.key(field) else field.rpartition(".")[2], arm)
        for arm, field in scores
    ]
    one_each = len({arm for arm, _ in scores}) == len(scores)
    return ["score"] * len(names) if one_each and len(set(names)) > 1 else names


def _less_arm(field: str, arm: str | None) -> str:
    """For the arm `a`, the columns `a_f1`, `f1 (a)` and `a.f1` are all `f1`."""
    if arm is None:
        return field
    word = re.escape(arm)
    either_end = rf"^{word}([\W_]+|$)|[\W_]+{word}[)\]]?$"
    return re.sub(either_end, "", field, count=1, flags=re.IGNORECASE) or "score"


def _split(table: Table, given: str) -> tuple[str | None, str]:
    if "=" not in given or table.has(given):
        return None, given
    arm, _, field = given.rpartition("=")
    return arm.strip() or None, field


class RowFilter:
    """A row must meet a condition on each named field; several on one field are alternatives."""

    def __init__(self, conditions: Sequence[str]) -> None:
        self._allowed: dict[str, set[str]] = defaultdict(set)
        self._unmet: dict[tuple[str, str], None] = {}
        self._seen: dict[str, dict[str, None]] = defaultdict(dict)
        for condition in conditions:
            field, equals, value = condition.partition("=")
            if not equals:
                message = f"--where {condition} has no value"
                raise EvhError(findings.USAGE, message, "write --where FIELD=VALUE")
            self._allowed[field].add(_plain(value.strip()))
            self._unmet[field, _plain(value.strip())] = None

    def rows(self, table: Table) -> Iterator[tuple[int, Row]]:
        getters = {field: table.field(field) for field in self._allowed}
        for line, row in table:
            wanted = True
            for field, get in getters.items():
                cell = get(row)
                blank = cell is None or (isinstance(cell, str) and not cell.strip())
                value = "" if blank else _plain(table.text(cell, line, field))
                self._unmet.pop((field, value), None)
                if len(self._seen[field]) < _MOST_VALUES:
                    self._seen[field][value] = None
                wanted = wanted and value in self._allowed[field]
            if wanted:
                yield line, row

    def refuse_unmet(self, files: str) -> None:
        """A misspelt alternative would otherwise leave its rows out unnoticed."""
        for field, value in self._unmet:
            message = f"no row of {files} has {field}={value}, which --where asks for"
            raise EvhError(findings.NO_ROWS, message, hint(value, self._seen[field]))

    def near_misses(self) -> Iterator[Finding]:
        for field, allowed in self._allowed.items():
            meant = set(map(loosely, allowed))
            if near := [v for v in self._seen[field] if v not in allowed and loosely(v) in meant]:
                message = f"--where left out the rows whose {field} is {listed(map(ascii, near))}"
                yield Finding(
                    findings.NEAR_MISS, message, "if they are meant too, add a --where for each"
                )


def loosely(name: str) -> str:
    """Equal for names that may be one name, typed in two ways."""
    return folded(name).rstrip(".")


def _plain(text: str) -> str:
    """A spreadsheet saves `true` as `TRUE`."""
    return text.lower() if text.lower() in ("true", "false") else composed(text)
