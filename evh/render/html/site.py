"""The files of `evh report`, each with its path in the output folder."""

from collections.abc import Iterator
from pathlib import Path

from evh.analysis.items.outcomes import Outcomes
from evh.analysis.leaderboard import Leaderboard
from evh.analysis.report import GoalReport, Reports
from evh.findings import Finding
from evh.render.html import suites
from evh.render.html.explorer import Explorer, explorer
from evh.render.html.files import TEXT_FILES, is_own
from evh.render.html.page import page
from evh.store.entry import BlobStoreError

INDEX = "index.html"
_ITEMS = "items.html"


def site(
    reports: Reports, revision: str | None, without_text: list[Finding]
) -> Iterator[tuple[str, str]]:
    """`without_text` is given the cause for each goal whose pages lack their items."""
    cards = [(each.view, 0) for each in reports.suites]
    cards += [(each.leaderboard.view, len(each.rounds)) for each in reports.goals]
    yield INDEX, page("index.html", cards=cards, errors=reports.errors, revision=revision)
    for suite in reports.suites:
        drawn = page("suite.html", suite=suite, view=suite.view, layout=suites, revision=revision)
        yield f"{suite.view.goal}/{INDEX}", drawn
    for report in reports.goals:
        for name, text in _goal_pages(report, revision, without_text):
            yield f"{report.leaderboard.view.goal}/{name}", text


def earlier_goals(out: Path) -> Iterator[str]:
    """The goals that have pages in `out`. A copy of a goal's folder under another name is none."""
    for name, mark in ((_ITEMS, "data-goal"), (INDEX, "data-suite")):
        for path in filter(is_own, out.glob(f"*/{name}")):
            if f'{mark}="{path.parent.name}"'.encode() in path.read_bytes():
                yield path.parent.name


def earlier_files(folder: Path) -> Iterator[Path]:
    """What earlier reports wrote in a goal's folder."""
    for pattern in (TEXT_FILES, "round-*.html", INDEX, _ITEMS):
        yield from filter(is_own, folder.glob(pattern))


def _goal_pages(
    report: GoalReport, revision: str | None, without_text: list[Finding]
) -> Iterator[tuple[str, str]]:
    rounds = [each.round for each in report.rounds]

    def draw(template: str, leaderboard: Leaderboard, **context: object) -> str:
        shared = {"leaderboard": leaderboard, "view": leaderboard.view, "rounds": rounds}
        return page(template, revision=revision, **shared, **context)

    causes: list[Finding] = []

    def explore(leaderboard: Leaderboard) -> Explorer | None:
        try:
            return None if causes else explorer(Outcomes(leaderboard))
        except BlobStoreError as error:
            causes.append(error.finding)
            without_text.append(error.finding)
            return None

    whole = report.leaderboard
    items = explore(whole)
    yield from items.files.items() if items else ()
    yield INDEX, draw("goal.html", whole, explorer=items, items_page=_ITEMS, history=report.trends)
    yield _ITEMS, draw("items.html", whole, explorer=items, causes=causes)
    for each, leaderboard in report.rounds:
        same_runs = leaderboard.selection.runs == whole.selection.runs
        items_page = _ITEMS if same_runs else f"round-{each.round}-{_ITEMS}"
        yield (
            f"round-{each.round}.html",
            draw("round.html", leaderboard, round=each, items_page=items_page),
        )
        if not same_runs:
            own = explore(leaderboard)
            yield from own.files.items() if own else ()
            yield items_page, draw("items.html", leaderboard, explorer=own, causes=causes)
