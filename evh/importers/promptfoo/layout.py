"""The parts of promptfoo's results, versions 2 and 3, that evh uses."""

import re
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from evh import findings
from evh.errors import EvhError
from evh.importers.importer import Candidate, has_keys
from evh.importers.parsing import load_json, shaped
from evh.tables import check_nesting, read_table

Object = dict[str, Any]


class Totals(Struct, rename="camel"):
    test_pass_count: Any = None
    test_fail_count: Any = None
    test_error_count: Any = None
    named_scores: Object | None = None
    named_scores_count: Object | None = None
    named_score_weights: Object | None = None


class Prompt(Struct, rename="camel"):
    raw: Any = None
    label: str | None = None
    display: str | None = None
    """What early versions called the label."""
    provider: str | None = None
    metrics: Totals | None = None
    """The totals of this prompt's column."""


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
    finish_reason: Any = None
    metadata: Any = None


class Grading(Struct, rename="camel"):
    passed: bool | None = field(default=None, name="pass")
    score: Any = None
    reason: Any = None
    tokens_used: Object | None = None
    named_score_weights: Object | None = None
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
    return _holds_rows(file) or file.is_json(
        shape=_is_export, opening=rb'\{\s*("evalId":[^,]*,\s*)?"results":\s*\{\s*"version":'
    )


def _holds_rows(file: Candidate) -> bool:
    """`--output results.jsonl` writes the rows alone."""
    if file.path.suffix.lower() == ".json":
        return False
    keys = ("success", "promptIdx", "testIdx", "prompt", "provider")
    return file.is_json(shape=lambda row: has_keys(row, *keys), opening=None)


def _is_export(document: Object) -> bool:
    summaries = (document, document.get("results"))
    return any(has_keys(each, "version", "results", "stats") for each in summaries)


def refuse_report(path: Path, start: bytes) -> None:
    """`--output results.csv` is for reading: it has lost the assertions, and mixes its cells."""
    header, _, rows = start.partition(b"\n")
    if re.search(rb'(^|,)"?\[[^]]+\] ', header) and re.search(rb"\b(PASS|FAIL|ERROR)\b", rows):
        message = f"{path} is promptfoo's table for reading, which lacks what an import needs"
        fix = "export JSON: `promptfoo export eval latest --output results.json`, and import that"
        raise EvhError(findings.NOT_A_LOG, message, fix)


def load_export(path: Path) -> Export:
    if _holds_rows(Candidate(path)):
        with path.open("rb") as file:
            table = read_table(str(path.with_suffix(".jsonl")), file)
            return Export(Summary([shaped(row, Row, table.place(line)) for line, row in table]))
    document = shaped(load_json(path), Object, str(path))
    check_nesting(document, str(path))
    # The Node API gives the summary alone, and the command line wraps it.
    bare = isinstance(document.get("results"), list)
    return shaped({"results": document} if bare else document, Export, str(path))
