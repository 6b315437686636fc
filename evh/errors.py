"""What evh has to say when something is wrong: the cause, the place and the fix."""

from evh import findings
from evh.findings import Finding


class EvhError(Exception):
    """Something could not be done. `detail` holds a traceback of the project's own code."""

    def __init__(self, code: str, message: str, fix: str, detail: str = "") -> None:
        super().__init__(code, message, fix, detail)
        self.finding = Finding(code, message, fix)
        self.detail = detail

    @classmethod
    def of(cls, finding: Finding) -> "EvhError":
        return cls(finding.code, finding.message, finding.fix)

    def __str__(self) -> str:
        return f"{self.finding.message} (fix: {self.finding.fix})"


class JudgeRequiredError(EvhError, RuntimeError):
    """The goal sets `judge_required`, and the judge gave no verdict on some item."""


def missing_extra(extra: str, needed_for: str) -> EvhError:
    return EvhError(
        findings.MISSING_EXTRA,
        f"{needed_for} needs evh's `{extra}` extra, which is not installed",
        f'in a clone of evh, run: pip install ".[{extra}]"',
    )
