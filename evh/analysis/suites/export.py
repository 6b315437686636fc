"""A suite as flat rows: those of its parts, one after another."""

from collections.abc import Callable, Sequence

from evh.analysis.export import ExportRows
from evh.analysis.leaderboard import Leaderboard
from evh.analysis.suites.leaderboard import SuiteLeaderboard


def stacked_rows(
    suite: SuiteLeaderboard,
    arms: Sequence[str],
    rows_of: Callable[[Leaderboard, Sequence[str]], ExportRows],
) -> ExportRows:
    """`goal` names each row's part. A column that a part lacks is empty in its rows."""
    for arm in arms:
        suite.arm(arm)
    tables = [
        rows_of(part, own)
        for part in suite.parts.values()
        if (own := [arm for arm in arms if arm in part.arms]) or not arms
    ]
    columns = _merged([table.columns for table in tables])
    blank = dict.fromkeys(columns)
    return ExportRows(columns, (blank | row for table in tables for row in table.rows))


def _merged(tables: Sequence[dict[str, type]]) -> dict[str, type]:
    """A new column goes before the one that follows it in its own table."""
    order: list[str] = []
    types: dict[str, type] = {}
    for columns in tables:
        place = len(order)
        for name, kind in reversed(columns.items()):
            if name in types:
                place = order.index(name)
            else:
                order.insert(place, name)
            types[name] = kind if types.get(name, kind) is kind else object
    return {name: types[name] for name in order}
