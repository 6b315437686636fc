"""Names that become paths, and that a checkout on Windows or macOS could not hold."""

import re
from collections.abc import Iterable

from evh import findings
from evh.errors import EvhError

_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|com[0-9]|lpt[0-9])(\.|\Z)")


def require_portable(name: str, what: str, beside: Iterable[str] = ()) -> None:
    """For a new name only: a store that has such a name already must go on opening."""
    if _DEVICE.match(name):
        why = "Windows keeps that name for a device"
    elif name.endswith((".", " ")):
        why = "Windows drops a dot or a space from the end of a name"
    elif twin := next((n for n in beside if n != name and n.lower() == name.lower()), None):
        why = f"Windows and macOS cannot tell it from {twin!r}"
    else:
        return
    raise EvhError(findings.BAD_NAME, f"{name!r} cannot name {what}: {why}", "choose another name")
