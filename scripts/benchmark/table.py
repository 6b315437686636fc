"""The rows of the table in docs/performance.md."""

from typing import NamedTuple

from builds import EVH, FIRST_RELEASE, RELEASE

HEADER = f"| work | evh | {FIRST_RELEASE} | against | result | target |\n" + "|---" * 6 + "|"


class Row(NamedTuple):
    work: str
    evh: str
    release: str = ""
    against: str = ""
    result: str = ""
    target: str = ""

    def __str__(self):
        return f"| {' | '.join(self)} |"


def in_seconds(seconds):
    return f"{seconds:.2f} s" if seconds < 10 else f"{seconds:.1f} s"


def at_most(value, limit, unit=""):
    return f"at most {limit}{unit}" + ("" if value <= limit else ": **missed**") if limit else ""


def at_least(value, limit):
    return f"at least {limit}" + ("" if value >= limit else ": **missed**") if limit else ""


def timed(work, seconds):
    """`seconds` is by build. It lacks the release where that cannot do the work."""
    release = in_seconds(seconds[RELEASE]) if RELEASE in seconds else ""
    return Row(work, in_seconds(seconds[EVH]), release)


def against_release(work, seconds, target=None):
    times = seconds[RELEASE] / seconds[EVH]
    return timed(work, seconds)._replace(
        against="the release", result=f"{times:.2f} times as fast", target=at_least(times, target)
    )


def as_fast(work, seconds, yardstick, target=None):
    """`seconds` also has the yardstick's, by its name."""
    times = seconds[yardstick] / seconds[EVH]
    return timed(work, seconds)._replace(
        against=f"{yardstick}: {in_seconds(seconds[yardstick])}",
        result=f"{times:.3g} times as fast",
        target=at_least(times, target),
    )


def as_long(work, seconds, yardstick, target=None):
    """`seconds` also has the yardstick's, by its name."""
    times = seconds[EVH] / seconds[yardstick]
    return timed(work, seconds)._replace(
        against=f"{yardstick}: {in_seconds(seconds[yardstick])}",
        result=f"{times:.2f} times as long",
        target=at_most(times, target),
    )
