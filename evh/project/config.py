"""Reading the TOML that people write into typed values, with errors that name the key."""

import re
import tomllib
import unicodedata
from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec

from evh import findings
from evh.errors import EvhError

T = TypeVar("T")


class Section(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table that people write. A ValueError in `__post_init__` is reported with its place."""


def parse_toml(data: bytes, path: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text := data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise EvhError(findings.BAD_TOML, f"{path} is not UTF-8 text", "save it as UTF-8") from None
    except (ValueError, RecursionError) as error:  # A number of 5,000 digits is no TOMLDecodeError.
        message = f"{path} is not valid TOML: {error}"
        raise EvhError(findings.BAD_TOML, message, _fix_for(text, str(error))) from None


def _fix_for(text: str, error: str) -> str:
    """The parser gives a column, which is no help where the character cannot be seen."""
    place = re.search(r"line (\d+), column (\d+)", error)
    rest = (
        text.replace("\r\n", "\n").split("\n")[int(place[1]) - 1][int(place[2]) - 1 :]
        if place
        else ""
    )
    if rest.startswith("\r"):
        return "save it with LF or CRLF line ends, not with CR alone"
    if rest.startswith("```"):
        return "delete the lines with ```, which belong to Markdown"
    if rest.startswith("<<<<<<<"):
        return "settle the merge conflict that starts there"
    if rest and not rest[0].isascii():
        name = unicodedata.name(rest[0], "character").lower()
        return f"retype the {name} there (U+{ord(rest[0]):04X}): TOML has plain spaces and quotes"
    return "fix that line: text goes in straight quotes, and paths use /"


def convert(value: Any, kind: type[T], path: str) -> T:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        for key, valid in _unknown_keys(value, msgspec.inspect.type_info(kind), ""):
            from difflib import get_close_matches

            nearest = get_close_matches(key.rpartition(".")[2].lower(), valid, n=1, cutoff=0)[0]
            message = f"{path} has an unknown key `{key}`; the nearest valid key is `{nearest}`"
            raise EvhError(
                findings.UNKNOWN_KEY, message, f"use one of: {', '.join(valid)}"
            ) from None
        said = str(error).replace("`$.", "`").replace(" - at ", ", at ")
        quoted = re.match(r"Expected `(float|int|bool)( \| null)?`, got `str`", said)
        fix = "write the value without quotes" if quoted else f"edit {path}"
        raise EvhError(findings.BAD_VALUE, f"{path}: {said}", fix) from None


def toml_string(text: str) -> str:
    return msgspec.json.encode(text).decode().replace("\x7f", "\\u007f")


def _unknown_keys(value: Any, info: Any, place: str) -> Iterator[tuple[str, list[str]]]:
    inspect = msgspec.inspect
    if isinstance(info, inspect.UnionType):
        for option in info.types:
            yield from _unknown_keys(value, option, place)
    elif isinstance(info, inspect.StructType) and isinstance(value, dict):
        fields = {field.encode_name: field.type for field in info.fields}
        for key, inner in value.items():
            if key in fields:
                yield from _unknown_keys(inner, fields[key], f"{place}{key}.")
            else:
                yield f"{place}{key}", list(fields)
    elif isinstance(info, inspect.DictType) and isinstance(value, dict):
        for key, inner in value.items():
            yield from _unknown_keys(inner, info.value_type, f"{place}{key}.")
    elif isinstance(info, inspect.CollectionType) and isinstance(value, list):
        for inner in value:
            yield from _unknown_keys(inner, info.item_type, place)
