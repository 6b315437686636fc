"""What promptfoo's assertions say: the expected value, the scores and the scorer."""

import json
import math
import re
from contextlib import suppress
from typing import Any

import msgspec

from evh.importers.parsing import finite
from evh.importers.portable import portable_text, settings_of
from evh.importers.promptfoo.layout import Grading, Object, Response, Row
from evh.importers.results import TRUNCATED, Case, Result
from evh.records.ids import as_text
from evh.records.transcripts import Message, as_transcript, is_conversation
from evh.tables import csv_reader

_ERROR = 2
"""The `failureReason` of a row that broke. One that failed an assertion has `error` set too."""
_COMPARISONS = re.compile(
    r"equals|i?contains(-all|-any)?|starts-with|similar|levenshtein|(model-graded-)?factuality"
    r"|rouge-n|bleu|gleu|meteor"
)
_STOCK_REASONS = ("Assertion passed", "All assertions passed")
_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_MODEL_GRADED = re.compile(
    r"(not-)?([\w-]+-rubric|model-graded-.*|context-.*|factuality|answer-relevance|g-eval|similar.*"
    r"|classifier|moderation|select-best|conversation-relevance|trajectory:goal-success)"
)
# Where a grader's failure is not marked, its reason is the provider's error.
_OUTAGE = re.compile(r"API (call )?error|Could not extract JSON|[\w-]+ produced malformed response")
_MODEL_OUTAGE = re.compile(
    r"(Rate limit|Quota) exceeded(:|$)|No (output|embedding)$|Embedding not found$"
    r"|Could not perform remote grading|Error parsing output|Unknown error fetching"
    r"|Invalid (select-best verdict|similarity score)|Request (failed after|timed out)"
    r"|(\w+ )?API (invoke model |response )?error:"
)
_NETWORK_FAULT = re.compile(
    r"^\w*Error: |\b(HTTP|[Ss]tatus( code)?):? [45]\d\d\b|\bE(CONN[A-Z]+|TIMEDOUT)\b"
)


def assertions(row: Row) -> list[Object]:
    parts = row.grading_result.parts() if row.grading_result else []
    return row.test_case.asserts or [part.assertion for part in parts if part.assertion]


def comparison(row: Row) -> Object | None:
    """The first assertion that compares the output with a given answer."""
    return next((a for a in assertions(row) if _COMPARISONS.fullmatch(str(a.get("type")))), None)


def label_variables(row: Row) -> list[str]:
    return _VARIABLE.findall(str((comparison(row) or {}).get("value")))


def expected(row: Row, variables: Object) -> Any:
    """None where the test requires several texts: evh's graders read a list as alternatives."""
    first = comparison(row) or {}
    kind, value = str(first.get("type")), _rendered(first.get("value"), variables)
    if isinstance(value, str) and kind.endswith(("-all", "-any")) and "," in value:
        value = [
            each.strip()
            for each in next(
                csv_reader.reader([" ".join(value.splitlines())], skipinitialspace=True)
            )
        ]
    if kind.endswith("-all") and isinstance(value, list) and len(value) > 1:
        return None
    required = [
        each
        for each in assertions(row)
        if "contains" in str(each.get("type")) and _COMPARISONS.fullmatch(str(each.get("type")))
    ]
    return None if "contains" in kind and len(required) > 1 else value


def _rendered(value: Any, variables: Object) -> Any:
    """None for a value that needs more than its variables filled in."""
    if isinstance(value, list):
        parts = [_rendered(each, variables) for each in value]
        return None if parts.count(None) > value.count(None) else parts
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
    named = {measure_of(name) for row in rows for name in row.named_scores or {}}
    return ["pass", "score", *sorted(named)]


def measure_of(metric: str) -> str:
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
    broke = _broke(row)
    if response.finish_reason == "length":
        result.error_code, result.error = TRUNCATED, "the token limit cut the reply off"
    metrics = [measure_of(str(each["metric"])) for each in assertions(row) if "metric" in each]
    applying = [name for name in measures if name in ("pass", "score", *metrics)]
    if broke and (response.error or not result.has_output):
        result.error_code = "adapter_error"
        result.error = _first_line(row.error or response.error or "the provider failed")
        result.gaps = dict.fromkeys(applying, "the provider failed")
    elif broke:
        result.gaps = dict.fromkeys(applying, f"grading failed: {_first_line(row.error)}")
    elif measures:
        values = {measure_of(name): _named_score(row, name) for name in row.named_scores or {}}
        values = {"pass": row.success, "score": row.score} | values
        result.gaps = {name: why for name, why in _outages(row).items() if name in values}
        for name, value in values.items():
            if (number := finite(value)) is None:
                result.gaps.setdefault(name, "promptfoo gave no number")
            elif name not in result.gaps:
                result.measures[name] = number
        result.why = {name: why for name in result.measures if (why := _why(row, name))}
    result.messages = _transcript(row, response.output) if result.has_output else None
    return result


def _why(row: Row, measure: str) -> str:
    """What the assertions behind a measure said, less their stock words for a pass."""
    whole = row.grading_result
    parts = [part for part in whole.parts()[1:] or [whole] if part.assertion] if whole else []
    if measure in ("pass", "score"):
        parts += [whole] if whole else []
    else:
        parts = [p for p in parts if measure_of(str((p.assertion or {}).get("metric"))) == measure]
    said = (portable_text(str(part.reason)) for part in parts if part.reason)
    return "\n".join(each for each in dict.fromkeys(said) if each not in _STOCK_REASONS)


def _transcript(row: Row, output: Any) -> list[Message] | None:
    """The prompt as it was sent, which may be a conversation in JSON, and then the reply."""
    response, prompt = row.response or Response(), row.prompt.raw
    kept = response.metadata.get("messages") if isinstance(response.metadata, dict) else None
    if is_conversation(kept):
        with suppress(ValueError):  # Such as those of a simulated user.
            return as_transcript(kept)
    if not isinstance(prompt, str):
        return None
    sent = [{"role": "user", "content": prompt}]
    with suppress(ValueError, RecursionError):
        if prompt.lstrip().startswith("[") and is_conversation(given := json.loads(prompt)):
            sent = as_transcript(given)
    with suppress(ValueError):
        return [*sent, *as_transcript([_reply(output)])]
    return [*sent, {"role": "assistant", "content": as_text(output)}]


def _reply(output: Any) -> Message:
    """Where a model called tools, the output is the calls, or the whole message."""
    reply: Message = {"role": "assistant", "content": None}
    if isinstance(output, dict) and "tool_calls" in output:
        return reply | {key: output.get(key) for key in ("content", "tool_calls")}
    parts = output if isinstance(output, list) else [output]
    kinds = [each.get("type") if isinstance(each, dict) else None for each in parts]
    if "function" in kinds:
        return reply | {"tool_calls": parts}
    return reply | {"content": parts if "tool_use" in kinds else as_text(output)}


def _broke(row: Row) -> bool:
    if row.failure_reason == _ERROR:
        return True
    if not row.error or row.grading_result:
        return False
    # Early versions have no grading result: `error` is why the output failed its assertion.
    response = row.response or Response()
    return response.output is None or bool(response.error or _OUTAGE.match(str(row.error)))


def _named_score(row: Row, metric: str) -> Any:
    """Versions that log no weights give the sum over the metric's assertions, not their mean.

    The others give 0 for a metric whose assertions have no weight, whatever those scored.
    """
    value, grading = (row.named_scores or {})[metric], row.grading_result
    weight = (grading.named_score_weights or {}).get(metric) if grading else None
    if grading is None or weight:
        return value
    scores = [
        finite(part.score) or 0
        for part in grading.component_results or ()
        if part and _rendered((part.assertion or {}).get("metric"), row.vars or {}) == metric
    ]
    is_sum = len(scores) > 1 and math.isclose(sum(scores), finite(value) or 0)
    return sum(scores) / len(scores) if is_sum or (scores and weight == 0) else value


def _gave_no_verdict(part: Grading) -> bool:
    if (part.metadata or {}).get("graderError"):
        return True
    reason = str(part.reason)
    if part.passed:
        return False
    if _OUTAGE.match(reason):
        return True
    if not _MODEL_GRADED.fullmatch(str((part.assertion or {}).get("type"))):
        return False
    # A grader's own words may be about an error too, but those took tokens.
    replied = (part.tokens_used or {}).get("total") or (part.tokens_used or {}).get("cached")
    return bool(_MODEL_OUTAGE.match(reason) or (not replied and _NETWORK_FAULT.search(reason)))


def _outages(row: Row) -> dict[str, str]:
    """The measures that rest on a grader that gave no verdict."""
    gaps: dict[str, str] = {}
    for part in row.grading_result.parts() if row.grading_result else []:
        if _gave_no_verdict(part):
            metric = measure_of(str((part.assertion or {}).get("metric", "")))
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
