"""The review app in a browser, by keyboard alone."""

import pytest
from labelling import stored
from review_app import App
from sandbox import right

MARKUP = '<img src=x onerror="document.title=1"></script><b>bold</b> [a](http://127.0.0.1:1/)'


@pytest.fixture
def page(browser):
    opened, faults = browser.new_page(), []
    opened.on("pageerror", lambda error: faults.append(error))
    yield opened
    opened.close()
    assert faults == []


@pytest.fixture
def two(box):
    box.git("config", "user.name", "Ada")
    box.goal(30)
    box.answer("alpha", right(20, 30))
    box.answer("beta", [MARKUP] * 30)
    return box


def shown(page):
    return page.locator(".item h2").inner_text()


def press(page, key):
    """Returns once the page has been drawn again."""
    page.locator("#stage > *").evaluate("card => card.dataset.old = 1")
    page.keyboard.press(key)
    page.wait_for_selector("#stage > :not([data-old])")


def give(page, count):
    given = {}
    for number in range(count):
        given[shown(page)] = number % 3 > 0
        press(page, "y" if number % 3 else "n")
    return given


def test_twenty_labels_outlive_the_server(two, page):
    with App(two, "--arm", "alpha") as app:
        page.goto(app.address)
        assert page.locator("#count").filter(has_text="of").inner_text() == "0 of 30"
        assert "alpha" not in page.locator("body").inner_text()
        first = shown(page)
        press(page, "y")
        press(page, "u")
        page.keyboard.press("m")
        page.keyboard.type("yes, no: unsure")
        page.keyboard.press("Enter")
        given = give(page, 20)
        following = shown(page)
        app.process.kill()
        app.process.wait()
        page.keyboard.press("y")
        assert "was not saved" in page.locator("#receipt.bad").inner_text()
        assert shown(page) == following
    with App(two, "--arm", "alpha") as again:
        assert page.goto(f"{again.origin}/").status == 403
        assert page.goto(f"{again.origin}/?token={app.token}").status == 403
        page.goto(again.address)
        assert (shown(page), page.locator("#count").inner_text()) == (following, "20 of 30")
    assert {each.id: each.value for each in stored(two)} == given
    assert {each.id: each.note for each in stored(two) if each.note} == {first: "yes, no: unsure"}
    assert len(two.files("data/labels/g/*.json")) == 1


def test_two_branches_labels_merge(two, page):
    two.commit()
    given = {}
    for branch, who, count in (("one", "Ada", 3), ("other", "Bo", 5)):
        two.git("checkout", "-q", "-b", branch, "main")
        with App(two, "--arm", "alpha", "--who", who, "--commit") as app:
            page.goto(app.address)
            given |= {(who, item): value for item, value in give(page, count).items()}
            assert "Committed as" in app.end()
    two.git("merge", "-q", "--no-edit", "one")
    assert {(each.who, each.id): each.value for each in stored(two)} == given
    two.evh("validate", "--strict")


def test_outputs_and_notes_stay_text_and_fit_a_phone(two, page):
    page.set_viewport_size({"width": 390, "height": 800})
    with App(two) as app:
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(f"{app.address}#queue=pairs")
        item = shown(page)
        assert MARKUP in page.locator(".side pre").all_inner_texts()
        press(page, "r")
        page.keyboard.press("e")
        page.keyboard.type(MARKUP)
        press(page, "Enter")
        press(page, "t")
        assert "A was" in page.locator("#receipt").inner_text()
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        press(page, "]")
        listed = page.locator(".to-fix").inner_text()
        assert f"data/datasets/g.jsonl line {int(item[1:]) + 1}" in listed
        assert MARKUP in listed
        assert page.locator("#stage :is(img, a)").count() == 0
        assert all(url.startswith(app.origin) for url in asked)
        assert "Expected values to fix" in app.end()
