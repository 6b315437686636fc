"""Prompts. Only `{input}`, `{input.FIELD}` and `{id}` are filled: JSON can stay as it is."""

import re
from collections.abc import Iterable
from typing import Any

from evh import findings
from evh.errors import EvhError
from evh.providers.failures import CallFailure
from evh.records.ids import as_text
from evh.records.rows import InputRow
from evh.tables import reach

_NAME = r"(?:id|input(?:\.[^\s{}]+)?)"
_PLACEHOLDER = re.compile(rf"\{{\{{\s*({_NAME})\s*\}}\}}|\{{({_NAME})\}}")
# Python's and Jinja's usual additions to a name. Other text after `:` or `|` may be prose.
_FORMAT = r"![rsa]|:[<>^.]\d+\w?|\s*\|\s*(?:default|join|lower|safe|tojson|trim|upper)\b[^{}]*"
_LOOKALIKE = re.compile(rf"""\{{\s*(\w[\w.\[\]'"-]*)(?:{_FORMAT})?\s*\}}""")
_SPACED_NAME = re.compile(r"\{\s*(?:input\.)?(\w+(?: \w+)+)\s*\}")


def check_template(templates: list[str], place: str, inputs: Iterable[Any] = ()) -> None:
    """Refuses a template that would not show the model the input that its author meant."""
    text = "\n".join(templates)
    if label := re.search(r"\{\s*(expected|context|meta)\b[^\s{}]*\s*\}", text):
        message = f"the prompt of {place} asks for {label[0]}, and an arm never sees labels"
        raise EvhError(
            findings.BAD_PROMPT, message, "move what the model needs into the item's input"
        )
    _check_unfilled(_PLACEHOLDER.sub("<filled>", text), place, inputs)
    if not any((one or other) != "id" for one, other in _PLACEHOLDER.findall(text)):
        message = f"the prompt of {place} does not use the item's input"
        raise EvhError(findings.BAD_PROMPT, message, "put {input} or {input.FIELD} into it")


def _check_unfilled(rest: str, place: str, inputs: Iterable[Any]) -> None:
    """Other tools fill `{claim}`, `{{ item.claim }}` and `{input[claim]}`. Here they are text."""
    lookalikes, spaced = list(_LOOKALIKE.finditer(rest)), list(_SPACED_NAME.finditer(rest))
    if not (lookalikes or spaced):
        return
    fields = {field for given in inputs if isinstance(given, dict) for field in given}
    for found in spaced:
        if found[1] in fields:
            fix = f"rename the field, as to {found[1].replace(' ', '_')}: a name has no spaces here"
            raise _unfilled(found[0], place, fix)
    for found in lookalikes:
        words = re.findall(r"[\w-]+", found[1])
        named = [n for n, word in enumerate(words) if word in fields]
        if named or words[0] == "input":
            meant = ".".join(["input", *words[named[0] if named else 1 :]])
            fix = f"write {{{meant}}}; if it is meant as text, leave out the braces"
            raise _unfilled(found[0], place, fix)


def _unfilled(written: str, place: str, fix: str) -> EvhError:
    message = f"the prompt of {place} has {written}, which would be sent unfilled"
    return EvhError(findings.BAD_PROMPT, message, fix)


def fill(template: str, item: InputRow) -> str:
    def value(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        given = reach({"id": item.id, "input": item.input}, name)
        if given is None:
            raise CallFailure("bad_prompt", f"the prompt asks for {name}, which this item lacks")
        return as_text(given)

    return _PLACEHOLDER.sub(value, template)
