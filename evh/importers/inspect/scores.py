"""Inspect's scores: each sample's values, the headline, and the reducer of epochs."""

import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evh import findings
from evh.findings import Finding
from evh.importers.inspect.layout import Header, Headline, Sample, Score, Total
from evh.importers.parsing import finite
from evh.importers.portable import settings_of
from evh.importers.results import Result
from evh.importers.totals import check_count, check_figure, differs, mean, missing_samples
from evh.phrases import counted, listed
from evh.stats import aggregate_named

_GRADES = {"C": 1.0, "I": 0.0, "P": 0.5, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_MEANS = ("accuracy", "mean")
_NOT_GRADED = "the grader gave no verdict"


class Scores:
    """The scores of one log."""

    def __init__(self, header: Header, samples: list[Sample]) -> None:
        self._header, self._samples = header, samples
        self._totals = _totals(header)
        for sample in samples:
            if sample.score and not sample.scores:
                sample.scores = {self._totals[0].name if self._totals else "score": sample.score}
        self._headline, self._metric = _headline(header, self._totals)
        self.measures = self._measures()
        """Each measure's scorer. The headline's comes first."""

    def add_to(self, result: Result, sample: Sample) -> None:
        if sample.invalidation is not None:
            result.gaps = dict.fromkeys(self.measures, "invalidated in Inspect")
            return
        # Versions that can score a failed sample count whatever scores it has.
        if sample.error and not (
            sample.scores and self._header.eval.config.score_on_error is not None
        ):
            result.gaps = dict.fromkeys(self.measures, "the sample failed")
            return
        scores = sample.scores or {}
        values = {name: value for name, _, value in _values(sample)}
        for name, scorer in self.measures.items():
            value = values.get(name)
            if scorer in scores and _grader_failed(scores[scorer]):
                result.gaps[name] = _NOT_GRADED
            elif (number := _number(value)) is not None:
                result.measures[name] = number
                if why := _why(scores[scorer], result.output):
                    result.why[name] = why
            elif value is not None:
                result.gaps[name] = f"Inspect's score is not a number: {value!r:.60}"
            elif name in values or scorer in values or scorer not in scores:
                result.gaps[name] = "Inspect did not score it"

    def scorer(self) -> Any:
        if not self.measures:
            return None
        spec = self._header.eval
        options = {scorer.name: scorer.options or {} for scorer in spec.scorers or []}
        options |= {total.scorer or total.name: total.params for total in self._totals}
        scorers = [[name, options.get(name, {})] for name in sorted(set(self.measures.values()))]
        grader = (spec.model_roles or {}).get("grader")
        return settings_of(tool="inspect", scorers=scorers, grader=grader)

    def aggregate(self, results: list[Result]) -> str | None:
        """evh's name for the headline's reducer, where it has one other than the mean."""
        if self._headline is None:
            return None
        by_item = _by_item(results, _measure_of(self._headline))
        name = _aggregate_for(self._headline.reducer, by_item)
        # A reducer's threshold is not logged, so only its figure shows that it is the usual one.
        if name and not any(each.gaps for each in results):
            return None if differs(_figure(by_item, name), _mean_of(self._headline)) else name
        return name

    def notes(self, path: Path, results: list[Result]) -> Iterator[Finding]:
        """Where Inspect's own totals are not those that evh will show."""
        reported = self._header.results
        stated = reported.total_samples if reported else None
        early = "the run stopped some early" if reported and reported.early_stopping else None
        yield from check_count(path, len(results), stated or None, cause=early)
        for total in self._totals:
            name = _measure_of(total)
            by_item = _by_item(results, name)
            causes = [*missing_samples(len(results), stated), *self._causes(total, results)]
            aggregate = _aggregate_for(total.reducer, by_item)
            if total.reducer not in (None, "mean"):
                found = _figure(by_item, aggregate)
                if aggregate and not differs(found, _mean_of(total)):
                    continue
                if aggregate and causes:
                    yield from check_figure(
                        path, f"{name} {aggregate}", found, _mean_of(total), causes
                    )
                    continue
                causes.append(f"Inspect reduces epochs by {total.reducer}, and evh by their mean")
            found = _figure(by_item)
            yield from check_figure(path, name, found, _mean_of(total), causes)
        yield from self._other_headline(path, results)

    def _measures(self) -> dict[str, str]:
        found = {name: scorer for sample in self._samples for name, scorer, _ in _values(sample)}
        # A scorer of dicts gives one bare NaN for a sample that it could not score.
        split = {scorer for name, scorer in found.items() if name != scorer}
        order = [*map(_measure_of, filter(None, [self._headline, *self._totals])), *found]
        return {name: found[name] for name in order if name in found and name not in split}

    def _causes(self, total: Total, results: list[Result]) -> Iterator[str]:
        name = _measure_of(total)
        metric = next((total.metrics[each] for each in _MEANS if each in total.metrics), {})
        if options := metric.get("params") or metric.get("options"):
            yield f"the metric has its own {listed(map(str, options))}, which the log does not hold"
        gaps = Counter(each.gaps[name].partition(":")[0] for each in results if name in each.gaps)
        for why, count in gaps.items():
            yield f"evh leaves out {counted(count, 'sample')} ({why})"

    def _other_headline(self, path: Path, results: list[Result]) -> Iterator[Finding]:
        if self._headline is None or self._metric is None or self._metric in _MEANS:
            return
        name, value = _measure_of(self._headline), self._headline.metrics[self._metric].get("value")
        found = _figure(_by_item(results, name))
        if (stated := finite(value)) is not None and (found is None or differs(found, stated)):
            message = (
                f"{path.name}: Inspect's headline is the metric {self._metric} of {name}, "
                f"{stated:.7g}, which evh does not compute from the imported scores"
            )
            yield Finding(
                findings.OTHER_HEADLINE, message, "check the goal's axis and its `aggregate`"
            )


def _totals(header: Header) -> list[Total]:
    if header.results is None:
        return []
    if only := header.results.scorer:
        return [Total(only.name, params=only.params, metrics=header.results.metrics)]
    return header.results.scores


def _headline(header: Header, totals: list[Total]) -> tuple[Total | None, str | None]:
    """The total and the metric that the task names, or else the first of each."""
    named = (
        (header.results and header.results.headline) or header.eval.headline_metric or Headline()
    )
    if not totals:  # A run that did not finish has only what its task declared.
        reducer = named.reducer or next(iter(header.eval.config.epochs_reducer or ()), None)
        scorer = named.scorer or next((each.name for each in header.eval.scorers or ()), None)
        name = named.score or scorer
        return (Total(name, scorer, reducer) if name else None), None
    for total in totals:
        asked = (named.scorer, named.score, named.reducer)
        has = (total.scorer, total.name, total.reducer)
        fits = all(one in (None, other) for one, other in zip(asked, has, strict=True))
        if fits and named.metric in (None, *total.metrics):
            return total, named.metric or next(iter(total.metrics), None)
    return totals[0], next(iter(totals[0].metrics), None)


def _values(sample: Sample) -> list[tuple[str, str, Any]]:
    """Each measure, its scorer and its value. A score may be a dict of several."""
    values: list[tuple[str, str, Any]] = []
    for scorer, score in (sample.scores or {}).items():
        if isinstance(score.value, dict):
            values += ((f"{scorer}.{key}", scorer, each) for key, each in score.value.items())
        else:
            values.append((scorer, scorer, score.value))
    return values


def _measure_of(total: Total) -> str:
    return total.name if total.scorer in (None, total.name) else f"{total.scorer}.{total.name}"


def _mean_of(total: Total) -> Any:
    return next(
        (total.metrics[each].get("value") for each in _MEANS if each in total.metrics), None
    )


def _number(value: Any) -> float | None:
    if isinstance(value, str):
        return _GRADES.get(value, _WORDS.get(value.lower(), finite(value)))
    return finite(value)


def _why(score: Score, output: Any) -> str:
    """Inspect's simple scorers repeat the whole output as their answer or explanation."""
    whole = str(output).strip().casefold()
    answer, explanation = (
        text if text.casefold() != whole else ""
        for each in (score.answer, score.explanation)
        for text in [str(each or "").strip()]
    )
    return "\n".join(filter(None, (answer and f"answer: {answer}", explanation)))


def _grader_failed(score: Score) -> bool:
    """Older versions mark the answer as wrong, and say so only in the explanation."""
    if score.history:  # Someone has graded it since.
        return False
    unread = str(score.explanation).startswith("Grade not found in model output")
    return unread or score.reason in ("grader_failed", "scoring_failed")


def _by_item(results: list[Result], measure: str) -> list[list[float]]:
    values: dict[str | None, list[float]] = defaultdict(list)
    for result in results:
        if measure in result.measures:
            values[result.case.id].append(result.measures[measure])
    return list(values.values())


def _figure(by_item: list[list[float]], aggregate: str | None = None) -> float | None:
    if aggregate is None:
        return mean(map(statistics.fmean, by_item))
    reduce = aggregate_named(aggregate, "binary")
    enough = [tuple(each) for each in by_item if len(each) >= int(aggregate[len("pass@") :])]
    return reduce.value(enough) if enough else None


def _aggregate_for(reducer: str | None, by_item: list[list[float]]) -> str | None:
    """The aggregate that equals a reducer of Inspect's on these scores, unless that is the mean."""
    epochs = max(map(len, by_item), default=1)
    of_every_epoch = {"max": "@", "at_least_1": "@", "min": "^", f"at_least_{epochs}": "^"}
    if match := re.fullmatch(r"pass_(at|k)_(\d{1,4})", reducer or ""):
        sign, k = "@" if match[1] == "at" else "^", int(match[2])
    else:
        sign, k = of_every_epoch.get(reducer or "", ""), epochs
    is_binary = all(value in (0, 1) for each in by_item for value in each)
    return f"pass{sign}{k}" if sign and k > 1 and is_binary else None
