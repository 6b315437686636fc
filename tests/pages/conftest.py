import shutil
from pathlib import Path

import pytest


def pytest_itemcollected(item):
    """A browser is slow to start. The everyday run keeps only the first case of a sweep."""
    if "browser" in item.fixturenames and not item.get_closest_marker("sweep"):
        item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="module")
def browser():
    """One for each module: while it lives, its event loop keeps other tests from running theirs."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("chromium is not on PATH")
    api = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )


class Tab:
    """A page from disk, read as a reviewer reads it."""

    def __init__(self, page):
        self.page = page

    def settle(self):
        """Waits for the explorer to read the text that it needs."""
        self.page.wait_for_selector("[aria-busy=true]", state="detached")

    def texts(self, selector):
        self.settle()
        return [" ".join(text.split()) for text in self.page.locator(selector).all_text_contents()]

    def text(self, selector):
        (only,) = self.texts(selector)
        return only

    def click(self, selector):
        self.page.locator(selector).first.click()
        self.page.wait_for_load_state()

    def table(self, selector):
        """For each row's name, each column's text."""
        rows = self.page.locator(selector).first.evaluate(
            "table => [...table.rows].map(row => [...row.cells].map(cell => cell.textContent))"
        )
        header, *body = ([" ".join(cell.split()) for cell in row] for row in rows)
        return {row[0]: dict(zip(header[1:], row[1:], strict=True)) for row in body}

    def listed(self):
        return self.texts(".list li b")

    def show(self, kind):
        self.click(f".kinds button[value='{kind}']")
        return self.listed()

    def search(self, typed):
        self.page.fill("[name=q]", typed)
        return self.listed()

    def in_view(self, selector):
        """Whether the top of the first such element is on the screen, with nothing over it."""
        self.settle()
        return self.page.locator(selector).first.evaluate(
            """it => {
                const box = it.getClientRects()[0];
                return it.contains(document.elementFromPoint(box.x + box.width / 2, box.y + 4));
            }"""
        )

    def has_focus(self, selector):
        return self.page.evaluate("it => document.activeElement.matches(it)", selector)

    def centre(self, selector):
        box = self.page.locator(selector).bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def fits(self):
        return self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.fixture
def visit(browser):
    """Opens pages one at a time. One that logs, or asks for more than its text, fails the test."""
    faults, page = [], browser.new_page()

    def asked(request):
        is_text = request.url.startswith(page.url.partition("#")[0].rpartition("/")[0] + "/text/")
        if not (request.url.startswith("file:") and (request.is_navigation_request() or is_text)):
            faults.append(request.url)

    def open_page(path, fragment="", width=1280, scheme="light"):
        page.set_viewport_size({"width": width, "height": 900})
        page.emulate_media(color_scheme=scheme)
        address = Path(path).as_uri()
        is_open = page.url.partition("#")[0] == address
        page.goto(address + fragment)
        if is_open:  # A new fragment alone loads nothing.
            page.reload()
        return Tab(page)

    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", asked)
    yield open_page
    page.close()
    assert faults == []


@pytest.fixture
def report(box, tmp_path):
    """Writes the box's pages, and gives the folder of goal g's."""

    def write(*flags, code=0):
        box.evh("report", "--out", tmp_path / "pages", *flags, code=code)
        return tmp_path / "pages" / "g"

    return write
