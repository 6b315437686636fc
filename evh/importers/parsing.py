"""Reading a log's JSON into typed values, and the errors for a log that does not fit."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from evh import findings
from evh.errors import EvhError
from evh.tables import MAX_LOG_BYTES, MAX_LOG_TEXT_BYTES, check_texts, check_unpacked, parse_json

T = TypeVar("T")


def load_json(path: Path) -> Any:
    size = path.stat().st_size
    check_unpacked(size, MAX_LOG_BYTES, str(path))
    if size > MAX_LOG_TEXT_BYTES:
        with path.open("rb") as file:
            check_texts(file, str(path), MAX_LOG_TEXT_BYTES)
    return parse_json(path.read_bytes(), str(path))


def load_outline(path: Path) -> Any:
    """The keys of a JSON object and of the objects in it, without building their values."""
    check_unpacked(path.stat().st_size, MAX_LOG_BYTES, str(path))
    keys = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
    with suppress(ValueError, RecursionError):  # As for NaN, which only the full parse reads.
        return {
            key: dict.fromkeys(keys(raw)) if memoryview(raw)[0] == ord("{") else None
            for key, raw in keys(path.read_bytes()).items()
        }
    return load_json(path)


def shaped(value: Any, shape: type[T], place: str) -> T:
    try:
        # A log that went through pandas or jq may have 1.0 for 1.
        return msgspec.convert(value, shape, strict=False)
    except msgspec.ValidationError as error:
        raise bad_log(place, str(error)) from None


def bad_log(place: str, cause: str) -> EvhError:
    return EvhError(
        findings.BAD_LOG,
        f"{place} cannot be read as a log: {cause}",
        "copy or export it again from the tool that wrote it, or move it out of the folder",
    )


def no_samples(path: Path, fix: str) -> EvhError:
    return EvhError(findings.NO_SAMPLES, f"{path} holds no samples, only totals at most", fix)


def finite(value: Any) -> float | None:
    """A number, a bool or the text of a number, as a float; otherwise None."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None
