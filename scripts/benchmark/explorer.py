"""`evh report`, and its item explorer in Chromium: from an action until its result is painted."""

import shutil
import statistics
import sys
import time
from collections import defaultdict

import projects
from builds import BUILDS, EVH
from table import Row, against_release, in_seconds
from timing import side_by_side
from views import in_each

ITEMS = 100_000
PAINTED = """count => new Promise(done => {
    const look = () => {
        const isReady = !document.querySelector("[aria-busy=true]")
            && document.querySelector(".count")?.textContent.startsWith(count);
        requestAnimationFrame(isReady ? () => setTimeout(done) : look);
    };
    look();
})"""


def pages(scratch):
    folders = {build: projects.one_arm(build, scratch / build.name, ITEMS) for build in BUILDS}
    seconds = side_by_side(in_each(folders, "report", "--out", "pages"), 1)
    yield against_release(f"`report`, {ITEMS:,} items", seconds)
    for action, taken in _in_browser(folders[EVH] / "pages/bench/items.html").items():
        yield Row(f"its explorer: {action}", in_seconds(taken))


def _in_browser(file, rounds=3):
    """The median seconds of each action, each round in a new tab."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        sys.exit("chromium is not on PATH")
    address, seconds = file.as_uri(), defaultdict(list)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        for _ in range(rounds):
            for actions in (_reading, _following_a_link):
                with browser.new_page() as page:
                    began = time.perf_counter()
                    for name, count in actions(page, address):
                        page.evaluate(PAINTED, count)
                        if name:
                            seconds[name].append(time.perf_counter() - began)
                        began = time.perf_counter()
    return {name: statistics.median(taken) for name, taken in seconds.items()}


def _reading(page, address):
    """Acts, then yields the action's name and how the count of items must begin."""
    page.goto(address, wait_until="commit")
    yield "open the page", f"{ITEMS:,} of"
    page.dispatch_event(".kinds [value=wrong]", "click")
    yield "filter", ""
    page.evaluate(f"location.hash = 'item=item-{ITEMS - 1:07}'")
    yield "open the last item", f"{ITEMS:,} of"
    page.fill("[name=q]", "apples")
    yield None, ""
    page.fill("[name=q]", '"no such phrase"')
    yield "search, once the text is read", "0 of"


def _following_a_link(page, address):
    page.goto(f"{address}#q=item-{ITEMS - 1:07}", wait_until="commit")
    yield "open a link to a search, which reads all the text", "1 of"
