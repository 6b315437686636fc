"""The built-in graders. Each takes `(item, output)`, and gives a number or `evh.Unscored`."""

from evh.graders.choices import choice
from evh.graders.judged import context_recall, criterion, faithfulness, relevance
from evh.graders.numeric import number
from evh.graders.ratings import rating
from evh.graders.similarity import answer_correctness, cosine
from evh.graders.speed import efficiency
from evh.graders.structured import json_fields
from evh.graders.text import contains, exact, normalized, regex, token_overlap
from evh.project.goldens import output_text

__all__ = [
    "answer_correctness",
    "choice",
    "contains",
    "context_recall",
    "cosine",
    "criterion",
    "efficiency",
    "exact",
    "faithfulness",
    "json_fields",
    "normalized",
    "number",
    "output_text",
    "rating",
    "regex",
    "relevance",
    "token_overlap",
]
