"""The files of lm-evaluation-harness: samples for each task, beside one file of results."""

import re
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from evh.importers.importer import Candidate, has_keys
from evh.importers.parsing import load_json, no_samples, shaped
from evh.tables import check_nesting

Object = dict[str, Any]

_TIME = re.compile(r"_(\d{4}-\d\d-\d\dT[\d.:-]+)$")


class Task(Struct):
    doc_to_text: Any = None
    doc_to_choice: Any = None
    doc_to_target: Any = None
    process_results: Any = None
    metric_list: list[Object] | None = None
    filter_list: list[Object] | None = None
    generation_kwargs: Object | None = None
    num_fewshot: int | None = None


class Run(Struct):
    model: Any = None
    model_args: Object | str | None = None
    gen_kwargs: Object | str | None = None


class Report(Struct):
    """A file of results."""

    results: dict[str, Object] = {}
    configs: dict[str, Task] = {}
    config: Run = field(default_factory=Run)
    counts: dict[str, Object] = field(default_factory=dict, name="n-samples")
    higher_is_better: dict[str, Object] = {}
    model_name: str | None = None
    system_instruction: str | None = None
    chat_template_sha: str | None = None


class Line(Struct):
    """One document through one filter."""

    doc_id: int | str
    doc: Object
    resps: list[Any]
    target: Any = None
    arguments: dict[str, Object] | list[Any] = []
    filter: str | None = None
    metrics: list[str] | None = None
    acc: Any = None

    @property
    def requests(self) -> list[list[Any]]:
        """Each request's context and continuation, from any version's layout."""
        if isinstance(self.arguments, dict):
            return [list(each.values()) for each in self.arguments.values()]
        is_nested = all(isinstance(each, list) for each in self.arguments)
        return self.arguments if is_nested else [self.arguments]

    @property
    def is_multiple_choice(self) -> bool:
        return len(self.resps) > 1


def is_log(file: Candidate) -> bool:
    return _is_samples(file) or file.is_json(
        shape=lambda report: has_keys(report, "results", "config", "versions"),
        opening=rb'\{\s*"results":\s*\{\s*"[^"]+":\s*\{[^{}]*"alias":',
    )


def _is_samples(file: Candidate) -> bool:
    return file.is_json(
        shape=lambda line: has_keys(line, "doc_id", "doc", "resps"),
        opening=rb'(\[\s*)?\{\s*"doc_id":\s*\d+,\s*"doc":\s*\{',
    )


def samples_of(file: Candidate) -> list[Path]:
    """A file of results stands for the samples of its run."""
    if _is_samples(file):
        return [file.path]
    results = file.path
    found = [
        path
        for path in sorted(results.parent.glob("*.jsonl"))
        if _results_beside(path) == results and (_time(path) or not _time(results))
    ]
    if not found:
        raise no_samples(results, "put its samples_*.jsonl beside it; --log_samples writes them")
    return found


def _time(path: Path) -> str | None:
    return match[1] if (match := _TIME.search(path.stem)) else None


def _results_beside(samples: Path) -> Path | None:
    """The file that bears the same time, or else the folder's only results."""
    time = _time(samples)
    if time and (same := sorted(samples.parent.glob(f"*_{time}.json"))):
        return same[0]
    others = [p for p in samples.parent.glob("results*.json") if not (time and _time(p))]
    return others[0] if len(others) == 1 else None


def load_report(samples: Path) -> Report:
    path = _results_beside(samples)
    if path is None:
        return Report()
    document = load_json(path)
    check_nesting(document, str(path))
    return shaped(document, Report, str(path))


def task_name(samples: Path, report: Report) -> str:
    stem = _TIME.sub("", samples.stem).removeprefix("samples_")
    named = [name for name in report.results if stem == name or stem.endswith(f"_{name}")]
    return max(named, key=len, default=stem)
