"""How long work tells a caller where it stands. The library itself never prints."""

from evh.findings import Finding


class Progress:
    """Reports to nobody. The command line draws a bar in its place."""

    def begin(self, label: str, total: int) -> None:
        """A new piece of work, in place of the last."""

    def advance(self, steps: int = 1, detail: str = "") -> None:
        """`detail` stands beside the bar, such as the failures and cost so far."""

    def warn(self, note: Finding) -> None:
        """One of the result's notes, given early, as it may be a reason to stop."""

    def waiting(self) -> None:
        """Another command holds a lock that this one needs."""


SILENT = Progress()
