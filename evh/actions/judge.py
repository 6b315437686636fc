"""A re-score that may buy the replies that are lacking."""

from collections.abc import Sequence

from msgspec.structs import asdict

from evh import findings
from evh.actions.rescore import Rescored, Rescoring
from evh.actions.rounds import rescore_round
from evh.errors import EvhError
from evh.findings import Finding
from evh.phrases import command
from evh.records.runs import Run
from evh.running.budget import Budget
from evh.running.reply_fetcher import ReplyFetcher
from evh.store.entry import Entry

_AGAIN = "fix the key or the [judge] table, then run the same command; paid replies are kept"


class Judged(Rescored, kw_only=True):
    dry_run: bool
    calls: int
    """Those made; in a dry run, those needed. One reply serves all arms that answered alike."""
    by_arm: dict[str, int]
    """How many replies each arm lacks."""
    cost_usd: float | None


def judge(
    rescoring: Rescoring, runs: Sequence[Entry[Run]], budget: Budget, *, dry_run: bool
) -> Judged:
    scoring, goal = rescoring.scoring, rescoring.scoring.goal
    sources = list(filter(None, map(rescoring.source_for, runs)))
    if sources and not any(source.grading.asks_models for source in sources):
        message = f"the scorer of {goal.name} uses no judge"
        raise EvhError(findings.NO_JUDGE, message, command("rescore", "--goal", goal.name))
    fetcher = ReplyFetcher(scoring.project, goal, budget, scoring.progress)
    if dry_run:
        done = rescoring.count_lacking(runs).report([])
    else:
        scoring.fetcher = fetcher
        rescoring.plan(runs)
        if fetcher.failure and fetcher.was_stopped and not scoring.keep_going:
            message = f"the judge of {goal.name} was stopped: {fetcher.failure.reason}"
            raise EvhError(findings.JUDGE_FAILED, message, _AGAIN)
        done = rescore_round(rescoring, rescoring.round) if rescoring.round else rescoring.write()
    done.notes += dict.fromkeys(fetcher.notes)
    if fetcher.failure and not done.written:
        done.notes.append(
            Finding(findings.JUDGE_FAILED, f"a call failed: {fetcher.failure.reason}", _AGAIN)
        )
    return Judged(
        **asdict(done),
        dry_run=dry_run,
        calls=done.lacking if dry_run else fetcher.calls,
        by_arm={arm: len(keys) for arm, keys in rescoring.lacking.items()},
        cost_usd=budget.total,
    )
