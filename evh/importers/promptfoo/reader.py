"""promptfoo results: an arm for each provider and prompt."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from evh import findings
from evh.errors import EvhError
from evh.findings import Finding
from evh.importers.importer import LABEL_NAMES, ChosenFields, Importer, Log
from evh.importers.parsing import finite, no_samples
from evh.importers.portable import portable, portable_text, settings_of
from evh.importers.promptfoo import grades
from evh.importers.promptfoo.layout import (
    Config,
    Export,
    Object,
    Prompt,
    Row,
    Summary,
    Totals,
    is_log,
    load_export,
)
from evh.importers.results import Case, ImportedArm, Result
from evh.importers.totals import check_count, check_figure, cut_off, mean
from evh.phrases import counted, listed

_RUNTIME_VARIABLES = re.compile(r"__\w+|_conversation|sessionIds?")


def _read(path: Path, fields: ChosenFields) -> list[Log]:
    export = load_export(path)
    summary, config = export.results, export.config or Config()
    rows = sorted(summary.results, key=lambda row: row.test_idx or 0)
    if not rows:
        raise no_samples(path, "run `promptfoo eval --output results.json` again")
    prompts = summary.table.head.prompts if summary.table else summary.prompts
    columns = _columns(path, rows, prompts)
    cases = _cases(path, rows, fields)
    measures = grades.measures_of(rows)
    scorer = grades.scorer_of(rows) if measures else None
    labels = frozenset() if fields.input else _labels(rows, prompts, is_bare=not summary.stats)
    repeats = _repeats(export, columns)
    logs = []
    for number, column in enumerate(columns, 1):
        provider, prompt = column[0].provider, _prompt(column[0], prompts)
        twins = sum(_heading(other[0]) == _heading(column[0]) for other in columns[: number - 1])
        settings = portable(_provider_config(config, column[0], twins))
        passes = _passes(column, cases, measures, repeats)
        results = [result for each in passes for result in each]
        totals = _totals(column, prompts)
        arm = ImportedArm(
            name=portable_text(provider.label or provider.id or "promptfoo"),
            config=settings_of(provider=provider.id, config=settings, prompt=prompt),
            passes=passes,
            tool="promptfoo",
            file=path.name,
            scorer=scorer,
            notes=[
                *(_against_stats(path, summary) or _against_column(path, column, totals)),
                *_ungraded(path, column, results),
                *_against_metrics(path, totals, results),
                *cut_off(path, results),
            ],
        )
        logs.append(
            Log(
                task=config.description or "promptfoo",
                arm=arm,
                measures=measures,
                path=path,
                run=f"{summary.timestamp} {number}",
                # The label of a prompt from a file is the file's name, a colon and its text.
                variant=re.sub(r"(?s)(\.\w+): .*", r"\1", _label(column[0].prompt)),
                settings=settings,
                labels=labels,
                notes=_derived_metrics(path, totals, measures)
                if summary.stats
                else [_no_totals(path)],
            )
        )
    return logs


def _label(prompt: Prompt) -> str:
    return portable_text(prompt.label or prompt.display or "")


def _prompt(row: Row, prompts: list[Prompt]) -> Any:
    """The template. A row's own `raw` has the variables filled in."""
    if row.prompt_idx is not None and 0 <= row.prompt_idx < len(prompts):
        return prompts[row.prompt_idx].raw
    return next((p.raw for p in prompts if _label(p) == _label(row.prompt)), _label(row.prompt))


def _columns(path: Path, rows: list[Row], prompts: list[Prompt]) -> list[list[Row]]:
    heads = Counter((prompt.provider, _label(prompt)) for prompt in prompts)
    if rows[0].prompt_idx is None and len(heads) < len(prompts):
        raise EvhError(
            findings.AMBIGUOUS_ARM,
            f"{path} has columns with the same provider and prompt, and its rows do not say which",
            "give each provider a label of its own, and run promptfoo again",
        )
    columns: dict[tuple[int, str], list[Row]] = defaultdict(list)
    for row in rows:
        columns[(0, _heading(row)) if row.prompt_idx is None else (row.prompt_idx, "")].append(row)
    return [columns[key] for key in sorted(columns)]


def _heading(row: Row) -> str:
    return f"{row.provider.label} {row.provider.id} {_label(row.prompt)}"


def _provider_config(config: Config, row: Row, earlier_twins: int) -> Object:
    """Providers of one name come in the same order in the config and in the columns."""
    same = []
    for entry in config.providers if isinstance(config.providers, list) else []:
        given = entry if isinstance(entry, dict) else {"id": entry}
        if len(given) == 1 and isinstance(inner := next(iter(given.values())), dict):
            given = {"id": next(iter(given))} | inner  # The form {"openai:gpt": {"config": ...}}
        if (given.get("label") or given.get("id")) == (row.provider.label or row.provider.id):
            same.append(given.get("config"))
    found = same[earlier_twins % len(same)] if same else None
    return found if isinstance(found, dict) else {}


def _variables(row: Row) -> Object:
    given = row.test_case.vars or row.vars or {}
    return {name: value for name, value in given.items() if not _RUNTIME_VARIABLES.fullmatch(name)}


def _test(row: Row) -> bytes:
    """What the rows of one test share, across arms and repeats."""
    test = row.test_case
    return msgspec.json.encode([_variables(row), test.asserts, test.description], order="sorted")


def _cases(path: Path, rows: list[Row], fields: ChosenFields) -> dict[bytes, Case]:
    cases: dict[bytes, Case] = {}
    for number, row in enumerate(rows, 1):
        variables, key = _variables(row), _test(row)
        if key not in cases:
            test = row.test_case
            meta = (test.metadata or {}) | settings_of(description=test.description)
            case = Case(id=None, input=variables, meta=meta)
            place = f"{path} test {number if row.test_idx is None else row.test_idx + 1}"
            cases[key] = fields.apply(case, {"metadata": meta} | meta | variables, place)
        # In version 2 a row that broke has no assertions, but another arm's row may.
        if cases[key].expected is None:
            cases[key].expected = grades.expected(row, variables)
    return cases


def _labels(rows: list[Row], prompts: list[Prompt], *, is_bare: bool) -> frozenset[str]:
    # Bare rows have no list of prompts, but a prompt's label is its template by default.
    labels = {_label(row.prompt) for row in rows} if is_bare else ()
    templates = " ".join([*(str(prompt.raw) for prompt in prompts), *labels])
    code = " ".join(re.findall(r"\{[{%](.*?)[%}]\}", templates, re.DOTALL)) or templates
    compared = {name for row in rows for name in grades.label_variables(row)}
    return (LABEL_NAMES | compared) - set(re.findall(r"\w+", code))


def _repeats(export: Export, columns: list[list[Row]]) -> int:
    """As the file states it, or else the number of times that every test recurs."""
    for options in (export.runtime_options, export.config and export.config.evaluate_options):
        if options and isinstance(stated := options.get("repeat"), int) and stated > 0:
            return stated
    counts = (Counter(_test(row) for row in each if not _own_repeats(row)) for each in columns)
    return math.gcd(*(n for each in counts for n in each.values())) or 1


def _own_repeats(row: Row) -> int | None:
    stated = (row.test_case.options or {}).get("repeat")
    return stated if isinstance(stated, int) and stated > 0 else None


def _passes(
    column: list[Row], cases: dict[bytes, Case], measures: list[str], repeats: int
) -> list[list[Result]]:
    passes: dict[int, list[Result]] = defaultdict(list)
    seen: Counter[bytes] = Counter()
    for row in column:
        test = _test(row)
        turn = row.repeat_index
        if turn is None:
            turn = seen[test] % (_own_repeats(row) or repeats)
        seen[test] += 1
        passes[turn].append(grades.result_of(row, cases[test], measures))
    return [passes[turn] for turn in sorted(passes)]


def _against_stats(path: Path, summary: Summary) -> list[Finding]:
    counts = [summary.stats.get(key) for key in ("successes", "failures", "errors")]
    return _against_counts(path, summary.results, counts, "")


def _totals(column: list[Row], prompts: list[Prompt]) -> Totals:
    index = column[0].prompt_idx
    found = prompts[index].metrics if index is not None and 0 <= index < len(prompts) else None
    return found or Totals()


def _against_column(path: Path, column: list[Row], totals: Totals) -> list[Finding]:
    counts = [totals.test_pass_count, totals.test_fail_count, totals.test_error_count]
    return _against_counts(path, column, counts, " in this arm's column")


def _against_metrics(path: Path, totals: Totals, results: list[Result]) -> Iterator[Finding]:
    """promptfoo shows a named metric as its sum over the weights, or else over the assertions."""
    weights = (totals.named_scores_count or {}) | (totals.named_score_weights or {})
    for metric, stated in (totals.named_scores or {}).items():
        total, weight = finite(stated), finite(weights.get(metric))
        if total is None or not weight:
            continue
        name = grades.measure_of(metric)
        values = [each.measures[name] for each in results if name in each.measures]
        left_out = sum(name in each.gaps for each in results)
        causes = [f"evh leaves out {counted(left_out, 'output')} with no verdict"] * bool(left_out)
        if weight not in (len(values), len(values) + left_out):
            causes.append("promptfoo weighs each assertion, and evh each test alike")
        yield from check_figure(path, name, mean(values), total / weight, causes)


def _derived_metrics(path: Path, totals: Totals, measures: list[str]) -> list[Finding]:
    derived = [m for m in totals.named_scores or {} if grades.measure_of(m) not in measures]
    message = f"{path}: left out for want of one number per item: {listed(derived)}"
    fix = "compute such a metric with a `scorer` in the goal file"
    return [Finding(findings.MEASURE_LEFT_OUT, message, fix)] if derived else []


def _against_counts(path: Path, rows: list[Row], counts: list[Any], scope: str) -> list[Finding]:
    """`counts` are the reported passes, failures and errors."""
    stated = [count for count in counts if isinstance(count, int)]
    passed = sum(row.success for row in rows)
    edited = "a verdict was changed after the run, as in promptfoo's viewer"
    return check_count(path, len(rows), sum(stated) if stated else None, f"the count{scope}") or (
        check_count(path, passed, counts[0], f"the count of passes{scope}", edited)
    )


def _ungraded(path: Path, column: list[Row], results: list[Result]) -> list[Finding]:
    count = sum("pass" in each.gaps and each.has_output for each in results)
    if not count:
        return []
    found = mean(each.measures["pass"] for each in results if "pass" in each.measures)
    cause = f"promptfoo counts as failed {counted(count, 'output')} that its grader did not grade"
    return check_figure(path, "pass", found, mean(row.success for row in column), [cause])


def _no_totals(path: Path) -> Finding:
    message = f"{path} holds rows alone, with no totals to check them against and no config"
    return Finding(findings.NO_TOTALS, message, "prefer `promptfoo eval --output results.json`")


PROMPTFOO = Importer(title="promptfoo", recognises=is_log, read=_read)
