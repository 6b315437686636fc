"""Graders that compare embeddings. They make no call to a judge."""

from typing import Any

from evh.errors import EvhError
from evh.graders.basis import (
    NoEvidence,
    accepted_texts,
    answer_of,
    clamped,
    current,
    grader,
    is_blank,
)
from evh.project.endpoints import Embeddings
from evh.project.goldens import output_text
from evh.project.items import Item


@grader
def cosine(item: Item, output: Any) -> float:
    """The cosine between the embeddings of the answer and of `expected`, from -1 to 1."""
    return _nearest(item, output)


@grader
def answer_correctness(item: Item, output: Any) -> float:
    """That cosine, from 0 to 1."""
    return clamped(_nearest(item, output))


def _nearest(item: Item, output: Any) -> float:
    wanted, answer = accepted_texts(item), answer_of(output)
    between = current.stored_cosine or _on_this_machine
    return 0 if is_blank(answer) else max(between(output_text(answer), each) for each in wanted)


def _on_this_machine(one: str, other: str) -> float:
    from evh.providers.embeddings import cosine_from
    from evh.providers.failures import CallFailure

    try:
        return cosine_from(current.grading.embeddings or Embeddings())(one, other)
    except (EvhError, CallFailure) as error:
        raise NoEvidence("no_embeddings", getattr(error, "reason", str(error))) from None
