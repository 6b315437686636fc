"""Rows of any format, and the ways to get fields, numbers and names out of them."""

import math
import reprlib
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import islice
from operator import methodcaller
from typing import Any, Literal, overload

from evh import findings
from evh.errors import EvhError
from evh.phrases import hint, listed
from evh.tables.numbers import parse_number

Row = dict[str, Any]
Getter = Callable[[Row], Any]
Path = list[str | int]

_FIRST_ROWS = 200


class Table:
    """The rows of one file, which must stay open while they are read."""

    def __init__(
        self,
        name: str,
        rows: Callable[[], Iterator[tuple[int, Row]]],
        *,
        header: Sequence[str] | None = None,
        unit: str = "line",
        decimal_mark: str = ".",
        key_field: str | None = None,
    ) -> None:
        self.name = name
        self.key_field = key_field
        """Where the rows lay under keys of a JSON object: the field that holds each one's key."""
        self._rows = rows
        self._header = header
        self._unit = unit
        self._decimal_mark = decimal_mark

    def __iter__(self) -> Iterator[tuple[int, Row]]:
        """Each row with its line or row number."""
        return self._rows()

    def place(self, line: int) -> str:
        return f"{self.name} {self._unit} {line}"

    @property
    def names(self) -> list[str]:
        """The fields of the header or of the first rows."""
        return list({key: None for row in self._first_rows for key in row})

    def refuse_if_empty(self) -> None:
        if len(self._first_rows) <= (self._header is not None):
            raise self._no_rows()

    def has(self, name: str) -> bool:
        """Whether the field is in the header or in the first rows."""
        return self._find_early(name) is not None

    def key(self, name: str) -> str | None:
        """The row key that a top-level name stands for."""
        path = self._find_early(name)
        return str(path[0]) if path and len(path) == 1 else None

    @overload
    def field(self, name: str, *, required: Literal[True] = True) -> Getter: ...
    @overload
    def field(self, name: str, *, required: bool) -> Getter | None: ...
    def field(self, name: str, *, required: bool = True) -> Getter | None:
        """A getter, which gives None where a row lacks the field or its cell is empty."""
        path = self._find_early(name)
        if path is None:
            if self._header is not None and self.key(name.partition(".")[0]) is None:
                if required:
                    raise self._no_field(name)
                return None
            if not required:
                return (lambda row: reach(row, name)) if "." in name else methodcaller("get", name)
            path = self._find(name, (row for _, row in self._rows()))
            if path is None:
                raise self._no_field(name)
        if len(path) == 1:
            return methodcaller("get", path[0])
        return lambda row: row[name] if name in row else _follow(row, path)

    def number(self, value: Any, line: int, field: str) -> float | None:
        """A cell as a score, or None where it says that there is none."""
        try:
            if isinstance(value, str):
                value = parse_number(value, self._decimal_mark)
            if value is None:
                return None
            if not isinstance(value, int | float):
                raise ValueError("is not a number")
            return float(value) if math.isfinite(value) else None
        except (ValueError, OverflowError) as error:
            cause = "is too large" if isinstance(error, OverflowError) else error
            raise EvhError(
                findings.BAD_NUMBER,
                f"{self.place(line)}: {field} is {reprlib.repr(value)}, which {cause}",
                "write it as 1234, 0.5, 85%, true or false, or leave it empty",
            ) from None

    def text(self, value: Any, line: int, field: str) -> str:
        """A cell as an id or a name, without the spaces round it."""
        if isinstance(value, str):
            if text := value.strip():
                return text
        elif isinstance(value, bool):
            return "true" if value else "false"
        elif isinstance(value, int | float):
            return str(int(value) if isinstance(value, float) and value.is_integer() else value)
        cause = "is a list or an object" if isinstance(value, dict | list) else "is empty"
        raise EvhError(
            findings.BAD_CELL,
            f"{self.place(line)}: {field} {cause}",
            f"give {field} a text or a number there",
        )

    @cached_property
    def _first_rows(self) -> list[Row]:
        rows = [row for _, row in islice(self._rows(), _FIRST_ROWS)]
        return rows if self._header is None else [dict.fromkeys(self._header), *rows]

    @cached_property
    def _folded_names(self) -> set[str]:
        return set(map(folded, self.names))

    def _find_early(self, name: str) -> Path | None:
        """In the header or the first rows. Most names that are asked for are plainly absent."""
        may_be_there = "." in name or folded(name) in self._folded_names
        return self._find(name, self._first_rows) if may_be_there else None

    def _find(self, name: str, rows: Iterable[Row]) -> Path | None:
        if any(name in row for row in self._first_rows):
            return [name]
        for row in rows:
            if len(paths := _paths(row, name)) > 1:
                spellings = (repr(".".join(map(str, path))) for path in paths)
                raise EvhError(
                    findings.AMBIGUOUS_FIELD,
                    f"{self.name} has several fields that {name!r} could mean: {listed(spellings)}",
                    "spell the name exactly as the file does, or rename one of them",
                )
            if paths:
                return paths[0]
        return None

    def _no_rows(self) -> EvhError:
        return EvhError(findings.NO_ROWS, f"{self.name} has no rows", "add at least one row")

    def _no_field(self, name: str) -> EvhError:
        if not any(self._first_rows):
            return self._no_rows()
        names = dict.fromkeys(
            each for row in self._first_rows for each in _names(row, name.count("."))
        )
        return EvhError(findings.NO_FIELD, f"{self.name} has no field {name!r}", hint(name, names))


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    """A field's name less what people do not see or mean: case, and stray or odd spaces."""
    seen = "".join(c for c in name if unicodedata.category(c) != "Cf")
    return "_".join(unicodedata.normalize("NFKC", seen).casefold().split())


def reach(value: Any, name: str) -> Any:
    """What a dotted name points at inside a value, or None."""
    paths = _paths(value, name)
    return _follow(value, paths[0]) if len(paths) == 1 else None


def _paths(value: Any, name: str) -> list[Path]:
    """The ways to read a dotted name in a value. Keys may hold dots, so the longest goes first."""
    if isinstance(value, dict) and name in value:
        return [[name]]
    parts = name.split(".")
    for cut in range(len(parts), 0, -1):
        found: list[Path] = []
        for step in _steps(value, ".".join(parts[:cut])):
            if cut == len(parts):
                found.append([step])
            else:
                found += ([step, *rest] for rest in _paths(value[step], ".".join(parts[cut:])))
        if found:
            return found
    return []


def _steps(value: Any, name: str) -> Path:
    if isinstance(value, dict):
        return [name] if name in value else [key for key in value if folded(key) == folded(name)]
    if isinstance(value, list) and name.removeprefix("-").isdecimal() and len(name) < 10:
        return [int(name)] if -len(value) <= int(name) < len(value) else []
    return []


def _follow(value: Any, path: Path) -> Any:
    try:
        for step in path:
            if isinstance(value, str):
                return None
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value


def _names(row: Row, depth: int) -> Iterator[str]:
    for key, value in row.items():
        yield key
        if depth and isinstance(value, dict):
            yield from (f"{key}.{inner}" for inner in _names(value, depth - 1))
