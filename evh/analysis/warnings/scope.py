"""How a note names the view that it is about, and aims its fix at it."""

from evh.analysis.selection import Selection


def scope_words(goal: str, selection: Selection) -> list[str]:
    """The flags that aim a command at this view."""
    return ["--goal", goal, *(("--round", selection.round.name) if selection.round else ())]


def scope_name(goal: str, selection: Selection) -> str:
    return f"{goal} {selection.round.name}" if selection.round else goal
