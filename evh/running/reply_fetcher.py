"""Asks a judge or an embedding model what a scorer wants to know. A failure becomes a gap."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

from msgspec.structs import replace

from evh import findings
from evh.errors import EvhError
from evh.findings import Finding
from evh.identity.scorers import ScorerSource
from evh.progress import Progress
from evh.project.goals import Goal
from evh.project.project import Project
from evh.providers.chat import ChatModel
from evh.providers.client import check_models_allowed
from evh.providers.embeddings import embedding_model
from evh.providers.failures import CallFailure
from evh.providers.output import Output
from evh.records.ids import as_text
from evh.records.rows import Gap, ReplyRow
from evh.running.budget import Budget
from evh.running.runner import REMOTE_CONCURRENCY, Outcome, Runner
from evh.running.stopping import stop_error
from evh.running.worker_calls import python_function
from evh.scoring.questions import Kind, Question
from evh.usercode.call_pool import CallPools

_LONGEST_REASON = 500
_NO_VERDICT = ("truncated", "filtered", "refused")
"""The model replied, and asking again would only pay for the same, or until it gives in."""


@dataclass
class ReplyFetcher:
    project: Project
    goal: Goal
    budget: Budget
    progress: Progress
    pools: CallPools = field(default_factory=CallPools)
    """The executor's, for a function judge."""
    calls: int = 0
    notes: list[Finding] = field(default_factory=list)
    failure: Gap | None = None
    """The provider's latest failure."""
    stop: Finding | None = None
    """A failure that no other call would escape, such as a wrong key, and its fix."""
    _stopped: dict[Kind, Gap] = field(default_factory=dict)
    _answered: set[Kind] = field(default_factory=set)

    def __call__(
        self, source: ScorerSource, questions: Sequence[Question], keep: Callable[[ReplyRow], None]
    ) -> None:
        for kind in dict.fromkeys(each.kind for each in questions):
            waiting = {each.key: each for each in questions if each.kind == kind}
            try:
                why_not = self._stopped.get(kind) or self._ask(source, kind, waiting, keep)
            except EvhError as error:
                why_not = self._gap("not_configured", error.finding.message)
                self.notes.append(Finding(error.finding.code, why_not.reason, error.finding.fix))
            for each in waiting.values():
                keep(ReplyRow(each.item, each.key, each.measure, error=why_not))

    def _ask(
        self,
        source: ScorerSource,
        kind: Kind,
        waiting: dict[str, Question],
        keep: Callable[[ReplyRow], None],
    ) -> Gap:
        """Takes each question that gets an outcome out of `waiting`. Returns why any are left."""
        asked, goal = dict(waiting), self.goal
        redact = self.project.redactor(goal).text

        def settle(outcome: Outcome) -> None:
            question, failure = asked[outcome.key], outcome.failure
            replied = outcome.output and (not failure or failure.code in _NO_VERDICT)
            code = "unparseable" if replied else "judge_error"
            error = self._gap(code, failure.reason) if failure else None
            if replied:
                self._answered.add(kind)
            else:
                self.failure = error
            text = redact(as_text(outcome.output.value)) if outcome.output else ""
            # A failure's seconds would make each try at a dead judge a new record.
            took = outcome.call if outcome.output else None
            keep(ReplyRow(question.item, question.key, question.measure, text, took, error))
            self.calls += waiting.pop(outcome.key, None) is not None

        is_code = kind == "judge" and source.grading.judge_code
        pace = replace(
            goal.run, concurrency=goal.run.concurrency or (1 if is_code else REMOTE_CONCURRENCY)
        )
        with self._model(source, kind) as call:
            runner = Runner(
                lambda key: call(*asked[key].texts),
                settle,
                pace,
                goal.prices,
                self.budget,
                self.progress,
                has_worked=kind in self._answered,
                stops_hung_calls=bool(is_code),
            )
            finished = runner.run("judging" if kind == "judge" else "embedding", asked)
        if runner.fatal:
            return self._stop(kind, runner.fatal)
        if not finished:
            self.notes.append(self.budget.why_stopped())
        return Gap("not_configured", "the budget ended before this call")

    def _stop(self, kind: Kind, fatal: CallFailure) -> Gap:
        who = f"the {'judge' if kind == 'judge' else 'embedding model'} of {self.goal.name}"
        cause = stop_error(who, fatal, str).finding
        self.failure = self._gap("judge_error", fatal.reason)
        message = f"{who} was stopped: {self.failure.reason}"
        self.stop = Finding(findings.JUDGE_FAILED, message, cause.fix)
        self.notes.append(self.stop)
        if cause.code != findings.CALLS_FAIL:  # Else the next arm's outputs may fare better.
            self._stopped[kind] = self.failure
        return self.failure

    @contextmanager
    def _model(self, source: ScorerSource, kind: Kind) -> Iterator[Callable[..., Output]]:
        goal, timeout = self.goal, self.goal.run.timeout
        if kind == "cosine":
            with embedding_model(goal.embeddings, timeout) as cosine:
                yield cosine
        elif code := source.grading.judge_code:
            check_models_allowed()
            pool = self.pools.get("judge", self.project.root, (code.entry, code.id))
            yield python_function(pool, code, "judge(prompt)", timeout)
        else:
            assert goal.judge
            with closing(ChatModel(goal.judge, timeout)) as model:
                yield lambda prompt: model.reply([{"role": "user", "content": prompt}])

    def _gap(self, code: str, reason: str) -> Gap:
        clean = self.project.redactor(self.goal).text(self.project.without_places(reason))
        return Gap(code, clean[:_LONGEST_REASON])
