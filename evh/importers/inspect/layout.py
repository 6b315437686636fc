"""The parts of an Inspect log that evh uses, from either of its two containers."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from msgspec import Struct, field, json

from evh.errors import EvhError
from evh.importers.importer import Candidate, has_keys
from evh.importers.parsing import bad_log, load_json, shaped
from evh.tables import (
    MAX_LOG_BYTES,
    MAX_LOG_TEXT_BYTES,
    MAX_MEMBER_BYTES,
    check_nesting,
    check_texts,
    check_unpacked,
    parse_json,
)

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

# A run that was killed has only the second.
_HEADERS = ("header.json", "_journal/start.json")
_BULK = {"samples", "reductions", "logging", "events", "events_data", "transcript", "store"}
_MEDIA = ("image", "audio", "video", "document")
_ATTACHMENT = re.compile(rb'"attachment://([^"]*)"')

Object = dict[str, Any]


class Scorer(Struct):
    name: str
    options: Object | None = None


class Headline(Struct):
    scorer: str | None = None
    score: str | None = None
    metric: str | None = None
    reducer: str | None = None


class Settings(Struct):
    epochs: int | None = None
    epochs_reducer: list[str] | None = None
    score_on_error: bool | None = None


class Dataset(Struct):
    sample_ids: list[Any] | None = None


class Spec(Struct):
    task: str
    model: str
    task_id: str = ""
    created: str = ""
    task_args: Object = {}
    model_args: Object = {}
    model_generate_config: Object = {}
    model_roles: Object | None = None
    scorers: list[Scorer] | None = None
    headline_metric: Headline | None = None
    config: Settings = field(default_factory=Settings)
    dataset: Dataset = field(default_factory=Dataset)


class Step(Struct):
    solver: str
    params: Object = {}


class Plan(Struct):
    steps: list[Step] = []
    config: Object = {}


class Total(Struct):
    name: str
    scorer: str | None = None
    reducer: str | None = None
    params: Object = {}
    metrics: dict[str, Object] = {}


class Totals(Struct):
    total_samples: int | None = None
    scores: list[Total] = []
    headline: Headline | None = None
    early_stopping: Any = None
    scorer: Total | None = None
    """Version 1 of the format has one scorer, with its metrics beside it."""
    metrics: dict[str, Object] = {}


class Header(Struct):
    eval: Spec
    status: str = "started"
    plan: Plan = field(default_factory=Plan)
    results: Totals | None = None


class ToolCall(Struct):
    id: Any = None
    function: Any = None
    arguments: Any = None


class Message(Struct):
    role: str = "assistant"
    content: str | list[Object] | None = None
    tool_calls: list[ToolCall] | None = None
    tool_call_id: Any = None
    function: Any = None
    error: Any = None
    """These three are of a tool's result."""


class Choice(Struct):
    message: Message
    stop_reason: str | None = None


class Usage(Struct):
    input_tokens: int = 0
    output_tokens: int = 0
    input_tokens_cache_read: int | None = None
    input_tokens_cache_write: int | None = None
    total_cost: float | None = None


class Output(Struct):
    choices: list[Choice] = []
    completion: str | None = None
    usage: Usage | None = None
    time: float | None = None


class Score(Struct):
    value: Any = None
    answer: Any = None
    explanation: Any = None
    reason: Any = None
    history: list[Any] | None = None


class Failure(Struct):
    message: str = ""


class Sample(Struct):
    id: int | str
    input: str | list[Message]
    epoch: int = 1
    choices: list[str] | None = None
    target: Any = None
    metadata: Object | None = None
    messages: list[Message] = []
    output: Output = field(default_factory=Output)
    scores: dict[str, Score] | None = None
    score: Score | None = None
    """Version 1 of the format."""
    error: Failure | None = None
    invalidation: Object | None = None
    limit: Object | None = None
    model_usage: dict[str, Usage] = {}
    total_time: float | None = None
    working_time: float | None = None
    attachments: dict[str, str] = {}


def is_log(file: Candidate) -> bool:
    return _is_packed(file) or file.is_json(
        shape=lambda log: has_keys(log, "eval") and has_keys(log["eval"], "task", "model"),
        opening=rb'\{\s*"version":\s*\d+,\s*"status":\s*"\w+",\s*"eval":',
    )


def load_log(path: Path) -> tuple[Header, list[Sample]]:
    return _load_archive(path) if _is_packed(Candidate(path)) else _load_document(path)


def _is_packed(file: Candidate) -> bool:
    if file.path.suffix.lower() == ".eval" and not file.start.startswith((b"{", b"[")):
        return True
    return file.start.startswith(b"PK") and _has_header(file.path)


def _has_header(path: Path) -> bool:
    try:
        with _damage_reported(path), zipfile.ZipFile(path) as archive:
            return not set(_HEADERS).isdisjoint(archive.namelist())
    except EvhError:
        return False


def _load_document(path: Path) -> tuple[Header, list[Sample]]:
    document = shaped(load_json(path), Object, str(path))
    samples = shaped(document.get("samples") or [], list[Any], str(path))
    return _header(document, str(path)), [
        _sample(sample, f"{path} sample {number}") for number, sample in enumerate(samples, 1)
    ]


def _load_archive(path: Path) -> tuple[Header, list[Sample]]:
    with _damage_reported(path):
        archive = zipfile.ZipFile(path)
    with archive:
        # A sample that was retried is appended under the same name, and the later one counts.
        members = {member.filename: member for member in archive.infolist()}
        check_unpacked(sum(m.file_size for m in members.values()), MAX_LOG_BYTES, str(path))

        def read(name: str) -> tuple[Any, str]:
            place, size = f"{path} member {name!r}", members[name].file_size
            check_unpacked(size, MAX_MEMBER_BYTES, place)
            if size > MAX_LOG_TEXT_BYTES:
                with _damage_reported(path), archive.open(members[name]) as member:
                    check_texts(member, place, MAX_LOG_TEXT_BYTES)
            with _damage_reported(path), archive.open(members[name]) as member:
                return parse_json(member.read(size), place), place

        header = next((name for name in _HEADERS if name in members), None)
        if header is None:
            raise bad_log(str(path), "it has no header.json")
        names = [name for name in members if name.startswith("samples/") and name.endswith(".json")]
        return _header(*read(header)), [_sample(*read(name)) for name in names]


def _header(value: Any, place: str) -> Header:
    return shaped(_without_bulk(value, place), Header, place)


def _sample(value: Any, place: str) -> Sample:
    sample = shaped(_without_bulk(value, place), Sample, place)
    for message in sample.messages:
        if isinstance(message.content, list):
            message.content = list(map(_without_media, message.content))
    # Most attachments are of events, which are not imported.
    if sample.attachments:
        used = _ATTACHMENT.findall(json.encode([sample.input, sample.messages, sample.output]))
        kept = sample.attachments.keys() & map(bytes.decode, used)
        sample.attachments = {key: sample.attachments[key] for key in kept}
    return sample


def _without_media(part: Object) -> Object:
    """Screenshots would swell a store that Git holds."""
    return {"type": part["type"]} if part.get("type") in _MEDIA else part


def _without_bulk(value: Any, place: str) -> Object:
    kept = {key: each for key, each in shaped(value, Object, place).items() if key not in _BULK}
    check_nesting(kept, place)
    return kept


@contextmanager
def _damage_reported(path: Path) -> Iterator[None]:
    try:
        yield
    except EvhError:
        raise
    except Exception as error:  # zipfile passes on the errors of each decompressor.
        raise bad_log(str(path), f"the archive is damaged or cut short ({error})") from error
