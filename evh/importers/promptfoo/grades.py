"""What promptfoo's assertions say: the expected value, the scores and the scorer."""

import re
from typing import Any

import msgspec

from evh.importers.parsing import finite
from evh.importers.portable import portable_text, settings_of
from evh.importers.promptfoo.layout import Object, Response, Row
from evh.importers.results import Case, Result

_ERROR = 2
"""The `failureReason` of a row that broke. One that failed an assertion has `error` set too."""
_COMPARISONS = re.compile(
    r"equals|i?contains(-all|-any)?|starts-with|similar|levenshtein|(model-graded-)?factuality"
    r"|rouge-n|bleu|gleu|meteor"
)
_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
# Versions that do not mark a grader's failure have only these words to show for it.
_OUTAGE = re.compile(r"API (call )?error|Could not extract JSON|[\w-]+ produced malformed response")


def assertions(row: Row) -> list[Object]:
    parts = row.grading_result.parts() if row.grading_result else []
    return row.test_case.asserts or [part.assertion for part in parts if part.assertion]


def comparison(row: Row) -> Object | None:
    """The first assertion that compares the output with a given answer."""
    return next((a for a in assertions(row) if _COMPARISONS.fullmatch(str(a.get("type")))), None)


def label_variables(row: Row) -> list[str]:
    return _VARIABLE.findall(str((comparison(row) or {}).get("value")))


def expected(row: Row, variables: Object) -> Any:
    value = (comparison(row) or {}).get("value")
    if not isinstance(value, str):
        return value
    if whole := _VARIABLE.fullmatch(value.strip()):
        return variables.get(whole[1])
    text = _VARIABLE.sub(lambda match: str(variables.get(match[1], match[0])), value)
    return None if "{{" in text or text.startswith("file://") else text


def measures_of(rows: list[Row]) -> list[str]:
    """None at all for a run with no assertions, whose every row passes."""
    gradings = [row.grading_result for row in rows if row.grading_result]
    if gradings and all(grading.reason == "No assertions" for grading in gradings):
        return []
    named = {_measure(name) for row in rows for name in row.named_scores or {}}
    return ["pass", "score", *sorted(named)]


def _measure(metric: str) -> str:
    return f"metric.{metric}" if metric in ("pass", "score") else metric


def result_of(row: Row, case: Case, measures: list[str]) -> Result:
    response = row.response or Response()
    usage = response.token_usage
    result = Result(
        case=case,
        output=response.output,
        has_output=response.output is not None,
        # The time that a cached reply took says nothing of the model.
        seconds=None if row.latency_ms is None or response.cached else row.latency_ms / 1000,
        input_tokens=usage.prompt if usage else None,
        output_tokens=usage.completion if usage else None,
        # promptfoo writes 0 for a cost that it does not know.
        cost_usd=row.cost or response.cost,
    )
    broke = row.failure_reason == _ERROR or bool(row.error and not row.grading_result)
    metrics = [_measure(str(each["metric"])) for each in assertions(row) if "metric" in each]
    applying = [name for name in measures if name in ("pass", "score", *metrics)]
    if broke and (response.error or not result.has_output):
        result.error = _first_line(row.error or response.error or "the provider failed")
        result.gaps = dict.fromkeys(applying, "the provider failed")
    elif broke:
        result.gaps = dict.fromkeys(applying, f"grading failed: {_first_line(row.error)}")
    elif measures:
        values = {_measure(name): value for name, value in (row.named_scores or {}).items()}
        values = {"pass": row.success, "score": row.score} | values
        result.gaps = {name: why for name, why in _outages(row).items() if name in values}
        for name, value in values.items():
            if (number := finite(value)) is None:
                result.gaps.setdefault(name, "promptfoo gave no number")
            elif name not in result.gaps:
                result.measures[name] = number
    return result


def _outages(row: Row) -> dict[str, str]:
    """The measures that rest on a grader that gave no verdict."""
    gaps: dict[str, str] = {}
    for part in row.grading_result.parts() if row.grading_result else []:
        marked = (part.metadata or {}).get("graderError")
        if marked or (not part.passed and _OUTAGE.match(str(part.reason))):
            metric = _measure(str((part.assertion or {}).get("metric", "")))
            why = f"the grader failed: {_first_line(part.reason)}"
            gaps |= dict.fromkeys(("pass", "score", metric), why)
    return gaps


def _first_line(error: Any) -> str:
    """The rest is a stack trace."""
    return portable_text(str(error).strip().partition("\n")[0])


def scorer_of(rows: list[Row]) -> Object:
    """The distinct ways in which tests are graded. An expected answer is a label, not a rule."""
    rules = set()
    for row in rows:
        label, options = comparison(row), row.test_case.options or {}
        rule = settings_of(
            assertions=[a | {"value": None} if a is label else a for a in assertions(row)],
            threshold=row.test_case.threshold,
            options={key: options.get(key) for key in ("provider", "rubricPrompt", "transform")},
        )
        if rule:
            rules.add(msgspec.json.encode(rule, order="sorted"))
    return {"tool": "promptfoo", "tests": [msgspec.json.decode(rule) for rule in sorted(rules)]}
