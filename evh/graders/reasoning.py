"""A reply without the model's reasoning."""

import re

_NAME = r"(?:\w{1,10}:)?(?:think|thinking|thoughts?|reasoning|scratchpad)"
_TAG = re.compile(
    rf"(?P<opens><{_NAME}>|\[THINK\]|◁think▷|<\|(?:begin_of_thought|start_thinking)\|>"
    r"|<\|channel\|>analysis)"
    rf"|</{_NAME}>|\[/THINK\]|◁/think▷|<\|(?:end_of_thought|end_thinking)\|>"
    r"|<\|channel\|>final(?:<\|message\|>)?",
    re.IGNORECASE,
)
_END_OF_TURN = re.compile(r"<\|(?:im_end|eot_id|endoftext|end|return)\|>|<end_of_turn>")


def without_reasoning(reply: str) -> str:
    """Empty where a block never closes: the model was cut off before it answered."""
    if not ("<" in reply or "[" in reply or "◁" in reply):
        return reply
    kept: list[str] = []
    position, is_inside = 0, False
    for tag in _TAG.finditer(reply):
        if _is_quoted(tag):
            continue
        if tag["opens"] and not is_inside:
            kept.append(reply[position : tag.start()])
        elif not (tag["opens"] or is_inside):  # A chat template may hold the opening tag.
            kept.clear()
        position, is_inside = tag.end(), bool(tag["opens"])
    if is_inside:
        return ""
    return _END_OF_TURN.sub("", "\n".join([*kept, reply[position:]]))


def names_reasoning_tag(text: str) -> bool:
    """A label or a pattern that does is about the reasoning, which must then stay."""
    return _TAG.search(text.replace("\\", "")) is not None


def _is_quoted(tag: re.Match[str]) -> bool:
    before, after = tag.string[tag.start() - 1 : tag.start()], tag.string[tag.end() : tag.end() + 1]
    return before == after and before in ("`", '"', "'")
