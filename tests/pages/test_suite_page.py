"""A suite's page, in a browser."""

import pytest
from suite_project import hits, part, suite


@pytest.fixture
def page(box, report):
    part(box, "x", a=hits(36), b=hits(20), c=hits(28), **{"<i>lone</i>": hits(30)})
    part(box, "y", axis='better = "lower"', a=hits(20), b=hits(8), c=[*hits(30, 39), None])
    suite(box, "x", "y")
    return report().with_name("s") / "index.html"


def heat_of(tab, arm):
    cells = tab.page.locator(f".heat-map tr[data-arm='{arm}'] td.heat")
    return cells.evaluate_all("cells => cells.map(it => +it.style.getPropertyValue('--heat'))")


def test_the_heat_map_has_each_part_with_its_warnings_and_is_darker_where_better(visit, page):
    tab = visit(page)
    table = {
        name.split()[0]: list(row.values()) for name, row in tab.table(".heat-map table").items()
    }
    assert table["a"] == ["0.700", "0.900", "0.500"]
    assert "1 gap" in table["c"][2] and "1 gap in y" in table["c"][0]
    assert table["<i>lone</i>"][1] == "0.750"
    assert (heat_of(tab, "a")[0], heat_of(tab, "b"), heat_of(tab, "c")[1]) == (100, [0, 100], 0)


def test_it_shows_where_the_chosen_two_differ(visit, page):
    tab, shown = visit(page), "[data-pair]:not([hidden])"
    assert tab.text(f"{shown} h3") == "a less b"
    assert tab.texts(f"{shown} .value b") == ["+0.050", "+0.400", "-0.300"]
    assert (tab.text(f"{shown} .tree.ahead .arm"), tab.text(f"{shown} .tree.behind .arm")) == (
        "x",
        "y",
    )
    tab.page.select_option(".differences select", "b against c")
    assert tab.text(f"{shown} h3") == "b less c"


def test_it_fits_a_phone_and_leads_to_its_parts(visit, page):
    tab = visit(page, width=380, scheme="dark")
    assert tab.fits()
    tab.click(".heat-map thead a")
    assert tab.page.url.endswith("/x/index.html")
