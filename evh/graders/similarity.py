"""Graders that compare embeddings. They make no call to a judge."""

from functools import partial
from typing import Any

from evh.errors import EvhError
from evh.graders.context import Context, NoEvidence, grader, is_blank, quoted
from evh.project.endpoints import Embeddings
from evh.project.goldens import output_text
from evh.project.items import Item


@grader
def cosine(context: Context, item: Item, output: Any) -> float:
    """The cosine between the embeddings of the answer and of `expected`, from -1 to 1."""
    return _nearest(context, item, output)


@grader
def answer_correctness(context: Context, item: Item, output: Any) -> float:
    """That cosine, from 0 to 1."""
    return context.clamped(_nearest(context, item, output))


def _nearest(context: Context, item: Item, output: Any) -> float:
    wanted, answer = context.accepted_texts(item), context.answer(output)
    between = context.stored_cosine or partial(_on_this_machine, context)
    if is_blank(answer):
        context.explain("the answer is empty")
        return 0
    cosine, nearest = max((between(output_text(answer), each), each) for each in wanted)
    context.explain(f"the cosine with {quoted(nearest)} is {cosine:.3f}")
    return cosine


def _on_this_machine(context: Context, one: str, other: str) -> float:
    from evh.providers.embeddings import cosine_from
    from evh.providers.failures import CallFailure

    try:
        return cosine_from(context.grading.embeddings or Embeddings())(one, other)
    except (EvhError, CallFailure) as error:
        raise NoEvidence("no_embeddings", getattr(error, "reason", str(error))) from None
