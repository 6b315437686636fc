"""The parts of promptfoo's results, versions 2 and 3, that evh uses."""

from pathlib import Path
from typing import Any

from msgspec import Struct, field

from evh.importers.importer import Candidate, has_keys
from evh.importers.parsing import load_json, shaped
from evh.tables import check_nesting

Object = dict[str, Any]


class Prompt(Struct, rename="camel"):
    raw: Any = None
    label: str | None = None
    display: str | None = None
    """What early versions called the label."""
    provider: str | None = None


class Provider(Struct):
    id: str | None = None
    label: str | None = None


class Usage(Struct):
    prompt: int | None = None
    completion: int | None = None


class Response(Struct, rename="camel"):
    output: Any = None
    error: Any = None
    token_usage: Usage | None = None
    cost: float | None = None
    cached: bool | None = None


class Grading(Struct, rename="camel"):
    passed: bool | None = field(default=None, name="pass")
    reason: Any = None
    assertion: Object | None = None
    metadata: Object | None = None
    component_results: "list[Grading | None] | None" = None

    def parts(self) -> "list[Grading]":
        """Itself and each result within it."""
        return [self, *(part for c in self.component_results or [] if c for part in c.parts())]


class Test(Struct):
    vars: Object | None = None
    asserts: list[Object] | None = field(default=None, name="assert")
    description: Any = None
    threshold: Any = None
    options: Object | None = None
    metadata: Object | None = None


class Row(Struct, rename="camel"):
    success: bool
    prompt: Prompt
    provider: Provider = field(default_factory=Provider)
    vars: Object | None = None
    test_case: Test = field(default_factory=Test)
    test_idx: int | None = None
    prompt_idx: int | None = None
    repeat_index: int | None = None
    response: Response | None = None
    error: Any = None
    failure_reason: int | None = None
    score: Any = None
    named_scores: Object | None = None
    grading_result: Grading | None = None
    latency_ms: float | None = None
    cost: float | None = None


class Head(Struct):
    prompts: list[Prompt] = []


class ResultGrid(Struct):
    head: Head


class Summary(Struct):
    results: list[Row]
    timestamp: str = ""
    prompts: list[Prompt] = []
    table: ResultGrid | None = None
    """Version 2 lists the prompts here."""
    stats: Object = {}


class Config(Struct, rename="camel"):
    description: str | None = None
    providers: Any = None
    evaluate_options: Object | None = None


class Export(Struct, rename="camel"):
    results: Summary
    config: Config | None = None
    runtime_options: Object | None = None


def is_log(file: Candidate) -> bool:
    return file.is_json(
        shape=_is_export, opening=rb'\{\s*("evalId":[^,]*,\s*)?"results":\s*\{\s*"version":'
    )


def _is_export(document: Object) -> bool:
    summaries = (document, document.get("results"))
    return any(has_keys(each, "version", "results", "stats") for each in summaries)


def load_export(path: Path) -> Export:
    document = shaped(load_json(path), Object, str(path))
    check_nesting(document, str(path))
    # The Node API gives the summary alone, and the command line wraps it.
    bare = isinstance(document.get("results"), list)
    return shaped({"results": document} if bare else document, Export, str(path))
