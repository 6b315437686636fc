"""What a label of a measure can be, and how one that was typed is read."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from evh.analysis.agreement import as_class
from evh.analysis.arm_scores import Pass
from evh.phrases import listed
from evh.project.labels import NO, YES, plain_class
from evh.records.labels import LabelValue
from evh.tables.numbers import parse_number


class Question(Struct, frozen=True):
    """What is asked of each output. A label is on the scale of the measure that it checks."""

    measure: str
    kind: Literal["yes-no", "share", "number", "class"]
    classes: tuple[str, ...] = ()

    @property
    def answers(self) -> str:
        """In words."""
        return {
            "yes-no": "yes or no",
            "share": "yes, no, or a number from 0 to 1",
            "number": "a number",
            "class": f"one of {listed(self.classes, 12)}",
        }[self.kind]

    def read(self, typed: str) -> LabelValue | None:
        """None where the text is no answer to this question."""
        plain = plain_class(typed.strip())
        if self.kind == "class":
            known = {as_class(name): plain_class(name) for name in self.classes}
            # Beside other classes, a yes says that the prediction is right.
            return known.get(as_class(plain), {YES: True, NO: False}.get(plain))
        if plain in (YES, NO):
            return None if self.kind == "number" else plain == YES
        with suppress(ValueError):
            number = parse_number(typed, ".")
            if number is not None and math.isfinite(number):
                if self.kind == "number" or 0 < number < 1:
                    return number
                return bool(number) if number in (0, 1) else None
        return None


def question_about(measure: str, passes: Sequence[Pass]) -> Question:
    """The values that the scorer has given show the scale."""
    columns = (each.classes.get(measure, {}).values() for each in passes)
    if classes := {name for column in columns for pairs in column for name in pairs[0]}:
        return Question(measure, "class", tuple(sorted(classes)))
    values = {value for each in passes for value in each.numbers.get(measure, {}).values()}
    if values and values <= {0, 1}:
        return Question(measure, "yes-no")
    return Question(measure, "share" if all(0 <= value <= 1 for value in values) else "number")
