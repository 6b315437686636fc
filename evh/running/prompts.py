"""Prompts. Only `{input}`, `{input.FIELD}` and `{id}` are filled: JSON can stay as it is."""

import re

from evh import findings
from evh.errors import EvhError
from evh.providers.failures import CallFailure
from evh.records.ids import as_text
from evh.records.rows import InputRow
from evh.tables import reach

_NAME = r"(?:id|input(?:\.[^\s{}]+)?)"
_PLACEHOLDER = re.compile(rf"\{{\{{\s*({_NAME})\s*\}}\}}|\{{({_NAME})\}}")


def check_template(templates: list[str], place: str) -> None:
    """A template that shows the model no input would pay for the same answer to every item."""
    text = "\n".join(templates)
    if label := re.search(r"\{\s*(expected|context|meta)\b[^\s{}]*\s*\}", text):
        message = f"the prompt of {place} asks for {label[0]}, and an arm never sees labels"
        raise EvhError(
            findings.BAD_PROMPT, message, "move what the model needs into the item's input"
        )
    if not any((one or other) != "id" for one, other in _PLACEHOLDER.findall(text)):
        message = f"the prompt of {place} does not use the item's input"
        raise EvhError(findings.BAD_PROMPT, message, "put {input} or {input.FIELD} into it")


def fill(template: str, item: InputRow) -> str:
    def value(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        given = reach({"id": item.id, "input": item.input}, name)
        if given is None:
            raise CallFailure("bad_prompt", f"the prompt asks for {name}, which this item lacks")
        return as_text(given)

    return _PLACEHOLDER.sub(value, template)
