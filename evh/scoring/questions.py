"""The judge and the remote embeddings that a scorer is given. They only look up stored replies.

A prompt with no reply is noted. The command decides whether to send those and score again, so a
preview cannot spend.
"""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from evh.graders.context import Context, NoEvidence
from evh.records.ids import hash_value
from evh.records.rows import Gap, ReplyRow

Kind = Literal["judge", "cosine"]
_NOT_STORED = Gap("not_configured", "no reply is stored; `evh judge` asks for it")


class Question(Struct, frozen=True):
    """One thing that a scorer asked a model for one item."""

    item: str
    key: str
    measure: str
    kind: Kind
    texts: tuple[str, ...]
    """The prompt, or the two texts to embed. Empty where a reply was at hand."""
    problem: str = ""
    """Why the reply could not be read."""


def reply_key(kind: Kind, model: object, texts: tuple[str, ...]) -> str:
    return hash_value([kind, model, texts])[:32]


class Questions:
    """Answers a scorer from `replies`, and lists in `asked` all that it asks."""

    def __init__(self, context: Context) -> None:
        self._context, self._grading = context, context.grading
        self.item = ""
        self.replies: dict[str, ReplyRow] = {}
        self.asked: list[Question] = []

    def judge(self, prompt: str) -> str:
        if self._grading.judge is None:
            raise self._context.judge_skipped(
                "not_configured", "the goal file has no [judge] table"
            )
        reply = self._reply("judge", self._grading.judge, str(prompt))
        if isinstance(reply, Gap):
            raise self._context.judge_skipped(reply.code, reply.reason)
        return reply

    def stored_reply(self, prompt: str) -> str | None:
        row = self.replies.get(reply_key("judge", self._grading.judge, (prompt,)))
        return row.reply if row and not row.error else None

    def note_problem(self, reason: str) -> None:
        if self.asked and self.asked[-1].item == self.item:
            self.asked[-1] = replace(self.asked[-1], problem=reason)

    def cosine(self, one: str, other: str) -> float:
        reply = self._reply("cosine", self._grading.embedder, one, other)
        if isinstance(reply, Gap):
            raise NoEvidence("no_embeddings", reply.reason)
        return float(reply)

    def _reply(self, kind: Kind, model: object, *texts: str) -> str | Gap:
        key = reply_key(kind, model, texts)
        row = self.replies.get(key)
        measure = self._context.measure
        self.asked.append(Question(self.item, key, measure, kind, () if row else texts))
        return _NOT_STORED if row is None else row.error or row.reply
