import pytest
from sandbox import EXACT
from stories import HOSTILE, LENIENT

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


def test_a_long_text_is_whole(box, report, visit):
    box.goal(2)
    box.answer("a", ["short", long := "x" * 1_200_000 + " the end"])
    tab = visit(report() / "items.html")
    assert tab.search('"the end"') == ["i1"]
    assert tab.text(".output") == long
    assert tab.in_view("mark")


def test_a_search_finds_text_as_it_was_written(box, report, visit):
    outputs = [
        {"path": "C:\\tmp", "cabin": "business"},
        '{"path": "C:\\\\tmp"}',
        "My business can\u2019t give the Total\nnumber",
        "a number in total, cafe\u0301 (1+1)",
    ]
    box.goal(4)
    box.answer("a", outputs)
    box.answer("b", ["business", "no", "no", "q0"])
    tab = visit(report() / "items.html")
    expected = {
        "C:\\tmp": "01",
        '"business"': "0",
        '"cabin": "business"': "0",
        "business": "02",
        "can't": "2",
        "total number": "23",
        '"total number"': "2",
        "\u201ctotal number\u201d my": "2",
        '"give"': "2",
        "CAF\u00c9 (1+1)": "3",
        "q0": "03",
        ".*": "",
    }
    assert {typed: "".join(tab.search(typed)).replace("i", "") for typed in expected} == expected
    tab.search('"total number" can\'t')
    assert tab.texts("mark") == ["can\u2019t", "Total number"]
    tab.page.select_option("[name=arm]", "b")
    assert (tab.search("business"), tab.texts("mark")) == (["i0"], ["business"])
    assert tab.search("q2") == ["i2"]


RATED = "def score(item, output):\n    return {'correct': output}\n"


@pytest.mark.slow
@pytest.mark.parametrize("scale", [1, 10])
def test_every_arm_is_wrong_only_where_no_pass_came_near(box, report, visit, scale):
    box.goal(5, scorer=RATED)
    passes = {
        "a": [[1, 0.9, 0, 0.2, 0], [0, 0.9, 0, 0.1, 0]],
        "b": [[0, 0.9, 0, 0.3, 0], [1, 0.9, 0, 0.3, 0.5]],
    }
    rows = (
        {"arm": arm, "trial": trial, "id": f"i{n}", "output": value * scale}
        for arm, each in passes.items()
        for trial, values in enumerate(each)
        for n, value in enumerate(values)
    )
    box.import_rows(rows, "--goal", "g", "--arm-field", "arm", "--repeat-field", "trial")
    tab = visit(report() / "items.html")
    assert tab.show("all-wrong") == ["i2", "i3"]
    assert tab.show("unsteady") == ["i0", "i3", "i4"]


def test_every_meta_field_has_a_filter(box, report, visit):
    box.goal()
    rows = (
        {
            "id": f"i{n}",
            "input": f"q{n}",
            "expected": "yes",
            "meta": {"user": f"u{n}", "essay": f"{n}" + "." * 500}
            | {f"f{k}": n % (k + 2) for k in range(10)},
        }
        for n in range(120)
    )
    box.write_rows("data/datasets/g.jsonl", rows)
    box.answer("a", ["yes"] * 120)
    tab = visit(report() / "items.html")
    assert tab.page.locator("[name^='meta.']").count() == 12
    tab.click(".more-filters summary")
    tab.page.select_option("[name='meta.f9']", "10")
    assert tab.listed() == [f"i{n}" for n in range(10, 120, 11)]
    tab.page.fill("[name='meta.user']", "u109")
    assert tab.listed() == ["i109"]
    tab.click(".clear")
    tab.page.fill("[name='meta.essay']", "7" + "." * 500)
    tab.page.keyboard.press("Enter")
    assert tab.listed() == ["i7"]


def test_an_address_with_an_unknown_name_says_so_and_has_a_way_out(varied, report, visit):
    page = report() / "items.html"
    for fragment, said, then in [
        ("#show=wrong&arm=c", "no such arm: c", ["i1", "i2"]),
        ("#meta.sied=odd&show=gap", "no such field: sied", ["i4"]),
        ("#meta.side=left&show=gap", "no such side: left", ["i4"]),
        ("#show=constructor&meta.side=odd", "no such filter: constructor", ["i1", "i3"]),
    ]:
        tab = visit(page, fragment)
        assert said in tab.text(".notice") and tab.listed() == []
        tab.click(".notice button")
        assert (tab.listed(), tab.text(".notice")) == (then, "")
    assert visit(page, "#right=1:c").text(".absent") == "This item has no output of c, pass 1."


def test_back_undoes_one_filter_at_a_time(varied, report, visit):
    tab = visit(report() / "items.html")
    tab.show("wrong")
    tab.page.locator("[name=q]").press_sequentially("needle")
    assert tab.listed() == ["i1"]
    tab.page.go_back()
    assert (tab.listed(), tab.page.input_value("[name=q]")) == (["i1", "i2"], "")
    tab.page.go_back()
    assert len(tab.listed()) == 5
    tab.page.go_forward()
    assert tab.listed() == ["i1", "i2"]


def test_an_opened_item_comes_into_view_and_takes_the_focus(box, report, visit):
    box.goal(250)
    box.answer("a", ["line\n" * 50] * 250)
    page = report() / "items.html"
    tab = visit(page, width=390)
    tab.click(".list a:has-text('i3')")
    assert tab.has_focus(".detail") and tab.in_view(".detail .answer") and tab.fits()
    tab.click(".to-list")
    assert tab.has_focus(".list [aria-current]") and tab.in_view(".list [aria-current]")

    tab = visit(page)
    for key in ("/", "q", "1", "ArrowDown", "ArrowDown", "ArrowDown", "Enter"):
        tab.page.keyboard.press(key)
    assert tab.has_focus(".detail") and tab.text(".detail h2") == "i11"
    for key in ("j", "Escape"):
        tab.page.keyboard.press(key)
    assert tab.has_focus(".list [aria-current]") and tab.text(".list [aria-current] b") == "i12"
    for _ in range(2):  # Past "Show more".
        tab.page.keyboard.press("Tab")
    assert tab.has_focus(".detail *")

    tab = visit(page, "#item=i200")
    assert tab.has_focus(".detail") and tab.listed()[0] == "i200"
    tab.page.keyboard.press("k")
    assert (tab.text(".list [aria-current] b"), len(tab.listed())) == ("i199", 150)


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
