"""Trying a judge on a few items first, so that unreadable replies are not all paid for."""

from collections import Counter
from collections.abc import Iterable, Sequence

from evh import findings
from evh.findings import Finding
from evh.phrases import command
from evh.records.rows import Gap
from evh.scoring.questions import Question

SAMPLE = 8
"""The items that are judged first, and the fewest replies that can stop the rest."""


class ReplyCheck:
    """Counts, over one command, the judge's replies and those that could not be read."""

    def __init__(self, goal: str) -> None:
        self._goal = goal
        self.enabled = True
        self.note: Finding | None = None
        """Set once a question has been held back."""
        self._replies: dict[str, Question] = {}
        self._sampled = 0

    def count(self, answered: Iterable[Question]) -> None:
        self._replies.update((each.key, each) for each in answered if each.kind == "judge")

    def to_ask_now(self, missing: Sequence[Question]) -> Sequence[Question]:
        """Those of the first few items, until enough replies have been seen."""
        room = SAMPLE - max(self._sampled, *self._totals().values(), 0)
        items = list(dict.fromkeys(each.item for each in missing if each.kind == "judge"))[:room]
        if not self.enabled or room <= 0 or not items:
            return missing
        self._sampled += len(items)
        return [each for each in missing if each.item in items or each.kind != "judge"]

    def refusal(self) -> Gap | None:
        """Why no more is asked, where half the replies for some measure are unreadable."""
        unreadable = [each for each in self._replies.values() if each.problem and self.enabled]
        totals = self._totals()
        for measure, count in Counter(each.measure for each in unreadable).items():
            if totals[measure] >= SAMPLE and 2 * count >= totals[measure]:
                cause = f"{count:,} of the judge's first {totals[measure]:,} replies cannot be read"
                example = next(each.problem for each in unreadable if each.measure == measure)
                again = command("judge", "--goal", self._goal)
                self.note = Finding(
                    findings.JUDGE_UNREADABLE,
                    f"{self._goal}: {cause}, so it was asked no more: {example}",
                    f"fix that, then: {again}; with --keep-going it asks for the rest anyway",
                )
                return Gap("not_configured", f"not asked, as {cause}; see `{again}`")
        return None

    def _totals(self) -> Counter[str]:
        return Counter(each.measure for each in self._replies.values())
