import pytest
from sandbox import EXACT
from stories import HOSTILE, LENIENT

from evh.render.html.explorer import LONGEST_TEXT

PICKY = "def score(item, output):\n    return {'correct': None if output == '?' else %s}\n"


@pytest.fixture
def varied(box):
    """i0 is easy, i1 divides the arms, i2 defeats both, i3 flips for `a`, and i4 has a gap."""
    box.goal(scorer=PICKY % "output == item.expected")
    rows = (
        {
            "id": f"i{n}",
            "input": f"q{n}",
            "expected": "yes",
            "meta": {"side": ["even", "odd"][n % 2]},
        }
        for n in range(5)
    )
    box.write_rows("data/datasets/g.jsonl", rows)
    box.answer("a", ["yes", "yes", "no", "YES", "yes"])
    box.answer("b", ["yes", "a Needle", "no", "yes", "?"])
    box.write("scorers/g.py", PICKY % "output.lower() == item.expected")
    box.evh("rescore")
    return box


def test_each_filter_lists_its_items(varied, report, visit):
    tab = visit(report() / "items.html")
    assert tab.listed() == ["i0", "i1", "i2", "i3", "i4"]
    assert tab.texts(".kinds span") == ["5", "2", "1", "1", "1", "1"]
    expected = {"all-wrong": ["i2"], "disagree": ["i1"], "flipped": ["i3"], "gap": ["i4"]}
    assert {kind: tab.show(kind) for kind in expected} == expected
    assert tab.show("wrong") == ["i1", "i2"]
    tab.page.select_option("[name=order]", "worst")
    assert tab.listed() == ["i2", "i1"]


def test_filters_combine_and_agree_with_show(varied, report, visit):
    tab = visit(report() / "items.html")
    for arm in "ab":
        tab.page.select_option("[name=arm]", arm)
        wrong = varied.json("show", "--arm", arm, "--wrong")["items"]
        assert tab.show("wrong") == sorted(item["id"] for item in wrong)
        assert tab.texts(".answer h3")[0] == arm
    tab.page.select_option("[name='meta.side']", "odd")
    assert tab.listed() == ["i1"]
    assert tab.show("") == ["i1", "i3"]
    tab.page.locator("[name=q]").press_sequentially("needle q1")
    assert tab.listed() == ["i1"]
    tab.page.reload()
    assert (tab.listed(), tab.page.input_value("[name=q]")) == (["i1"], "needle q1")
    tab.page.fill("[name=q]", "haystack")
    assert (tab.listed(), tab.text(".detail")) == ([], "No item matches.")


def test_an_item_has_a_link_and_shows_its_earlier_score(varied, report, visit):
    tab = visit(report() / "items.html")
    tab.click(".list a:has-text('i2')")
    tab.page.keyboard.press("j")
    assert tab.page.url.endswith("#item=i3")
    tab = visit(report() / "items.html", "#item=i3")
    assert tab.texts(".given pre") == ["q3", "yes"]
    assert tab.texts(".answer .output") == ["YES", "yes"]
    assert tab.texts(".answer .scores") == ["correct = 1"] * 2
    assert tab.text(".earlier").endswith(": correct = 0")
    assert tab.centre(".answer >> nth=0")[1] == tab.centre(".answer >> nth=1")[1]
    assert visit(report() / "items.html", "#item=i9").text(".detail") == "This page has no item i9."


def test_the_goal_page_leads_to_what_every_arm_gets_wrong(varied, report, visit):
    tab = visit(report() / "index.html")
    assert tab.text(".suspects h2") == "1 item that every arm gets wrong"
    tab.click(".suspects li a")
    assert (tab.listed(), tab.text(".detail h2")) == (["i2"], "i2")


def test_a_rescore_that_was_set_aside_flips_nothing(box, report, visit):
    box.goal(2)
    box.answer("a", ["yes", "YES"])
    box.write("scorers/g.py", LENIENT)
    box.evh("rescore", "--out", "data/runs-trial")
    box.write("scorers/g.py", EXACT)
    tab = visit(report() / "items.html", "#item=i1")
    assert (tab.texts(".earlier"), tab.show("flipped")) == ([], [])


def test_where_lower_is_better_a_one_is_wrong(box, report, visit):
    scorer = "def score(item, output):\n    return {'miss': output}\n"
    box.goal(3, '[[axis]]\nmeasure = "miss"\nbetter = "lower"\n', scorer)
    box.answer("a", [0, 1, 0.5])
    tab = visit(report() / "items.html")
    assert tab.texts(".marks") == ["\u2713", "\u2717", "\u25d0"]
    assert tab.show("wrong") == ["i1", "i2"]


def test_an_output_for_another_input_is_not_set_beside_this_one(box, report, visit):
    box.goal(2)
    box.answer("a", ["stale", "yes"])
    box.edit("data/datasets/g.jsonl", '"q0"', '"reworded"')
    box.answer("b", ["fresh", "yes"])
    tab = visit(report() / "items.html", "#item=i0")
    assert tab.texts(".detail pre") == ["reworded", "yes", "fresh"]
    assert "answered another input" in tab.text(".answer .alerts")


def test_a_long_text_is_cut_and_says_so(box, report, visit):
    box.goal(1)
    box.answer("a", ["x" * (LONGEST_TEXT + 1234)])
    shown = visit(report() / "items.html").text(".output")
    assert shown == "x" * LONGEST_TEXT + " [1,234 more characters left out]"


MARKUP = "</script></title></svg><!--<script><img src=x id=planted>\"'&amp; {{ 7 * 7 }} #&=+%"


def test_users_text_stays_text_on_every_page(box, report, visit, tmp_path):
    box.goal(settings=f"question = '''{MARKUP}'''\n[[axis]]\nmeasure = 'correct'\n")
    rows = (
        {"id": MARKUP + str(n), "input": MARKUP, "expected": "yes", "meta": {MARKUP: MARKUP * n}}
        for n in range(4)
    )
    box.write_rows("data/datasets/g.jsonl", rows)
    for arm in (MARKUP, HOSTILE.replace("\x1b", "").replace("\n", " ")):
        outputs = enumerate([MARKUP, "YES", "yes", "yes"])
        box.write_rows("a.jsonl", ({"id": MARKUP + str(n), "output": o} for n, o in outputs))
        box.evh("import", "a.jsonl", "--goal", "g", "--arm", arm)
    base = box.commit()
    box.evh("round-open", "--adopt", "--change", MARKUP)
    box.write("scorers/g.py", LENIENT)
    box.evh("score-preview", "--html", tmp_path / "preview.html")
    box.evh("rescore", "--round", "r1", "--why", MARKUP)
    box.evh("round-close", "--conclusion", MARKUP)
    (tmp_path / "diff.html").write_bytes(box.evh("diff", base, "--format", "html").out.encode())
    folder = report("--by", MARKUP)
    pages = list(tmp_path.rglob("*.html"))
    assert len(pages) == 6
    for path in pages:
        tab = visit(path, width=390)
        shown = tab.page.inner_text("main")
        assert MARKUP in shown and tab.fits(), path
        assert tab.page.locator("img, #planted").count() == 0
    tab = visit(folder / "index.html")
    assert "\u202e" not in tab.page.inner_text("main")
    tab.click("table.numbers tbody a")
    assert tab.listed() == [MARKUP + "0"]
    assert tab.page.input_value("[name=arm]") == tab.texts(".answer h3")[0] == MARKUP
    assert tab.texts(".output") == [MARKUP] * 2
