"""x"""

from msgspec import Struct


class Finding(Struct, frozen=True):
    """An error or a note."""

    code: str
    """Stable: programs may branch on it."""
    message: str
    """One line that names the cause and the place."""
    fix: str
    """The command, or failing that the edit, that fixes it."""
