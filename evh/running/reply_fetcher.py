"""Buying what a scorer asked a judge or an embedding model. Any failure becomes a typed skip."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from evh.errors import EvhError
from evh.findings import Finding
from evh.identity.scorers import ScorerSource
from evh.progress import Progress
from evh.project.goals import Goal
from evh.project.project import Project
from evh.providers.chat import ChatModel
from evh.providers.client import check_models_allowed
from evh.providers.embeddings import cosine_from
from evh.providers.output import Output
from evh.records.ids import as_text
from evh.records.rows import Gap, ReplyRow
from evh.running.budget import Budget
from evh.running.runner import REMOTE_CONCURRENCY, Outcome, Runner
from evh.running.worker_calls import python_function
from evh.scoring.questions import Kind, Question
from evh.usercode.call_pool import CallPools

_LONGEST_REASON = 500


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
    was_stopped: bool = False
    """By a failure that no other call would escape, such as a wrong key."""

    def __call__(
        self, source: ScorerSource, questions: Sequence[Question], keep: Callable[[ReplyRow], None]
    ) -> None:
        for kind in dict.fromkeys(each.kind for each in questions):
            waiting = {each.key: each for each in questions if each.kind == kind}
            try:
                why_not = self._ask(source, kind, waiting, keep)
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
        call, asked, goal = self._model(source, kind), dict(waiting), self.goal
        redact = self.project.redactor(goal).text

        def settle(outcome: Outcome) -> None:
            question, failure = asked[outcome.key], outcome.failure
            code = "unparseable" if failure and failure.code == "truncated" else "judge_error"
            error = self._gap(code, failure.reason) if failure else None
            if error and code == "judge_error":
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
        # Embeddings come with no price, and must not stop a budget that is meant for the judge.
        budget = self.budget if kind == "judge" else Budget()
        runner = Runner(
            lambda key: call(*asked[key].texts),
            settle,
            pace,
            goal.prices,
            budget,
            self.progress,
            stops_hung_calls=bool(is_code),
        )
        finished = runner.run("judging" if kind == "judge" else "embedding", asked)
        if runner.fatal:
            self.failure, self.was_stopped = self._gap("judge_error", runner.fatal.reason), True
            return self.failure
        if not finished:
            self.notes.append(budget.why_stopped())
        return Gap("not_configured", "the budget ended before this call")

    def _model(self, source: ScorerSource, kind: Kind) -> Callable[..., Output]:
        goal, timeout = self.goal, self.goal.run.timeout
        if kind == "cosine":
            cosine = cosine_from(goal.embeddings, timeout)
            return lambda one, other: Output(cosine(one, other))
        if code := source.grading.judge_code:
            check_models_allowed()
            pool = self.pools.get("judge", self.project.root, (code.entry, code.id))
            return python_function(pool, code, "judge(prompt)", timeout)
        assert goal.judge
        model = ChatModel(goal.judge, timeout)
        return lambda prompt: model.reply([{"role": "user", "content": prompt}])

    def _gap(self, code: str, reason: str) -> Gap:
        clean = self.project.redactor(self.goal).text(self.project.without_places(reason))
        return Gap(code, clean[:_LONGEST_REASON])
