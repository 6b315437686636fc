"""Many arms, many items and long outputs."""

import csv
import json
from collections import Counter

from sandbox import SHARED_DATA, needs_shared_data

GSM8K_ARMS = ["6b_finetuning", "6b_verification", "175b_finetuning", "175b_verification"]
LAST_LINE = """
def score(item, output):
    said, wanted = (text.rpartition("A:")[2].strip() for text in (output, item.expected))
    return {"correct": said.replace(",", "") == wanted.replace(",", "")}
"""


@needs_shared_data
def test_134_arms(box, report, visit):
    table = SHARED_DATA / "swebench/resolved.csv"
    box.evh(
        "import", table, "--goal", "g", "--id", "id", "--arm-field", "arm", "--score", "resolved"
    )
    folder = report()
    tab = visit(folder / "index.html")
    assert len(tab.table("table.numbers")) == 134
    assert tab.text(".tree.leader .value") == "0.792 0.754 to 0.825"
    assert tab.page.locator(".tree.contender:visible").count() == 14
    assert tab.page.locator(".tree .arm:visible").count() == 20
    tab.click(".forest summary")
    assert tab.page.locator(".tree .arm:visible").count() == 134

    with table.open() as file:
        rows = list(csv.DictReader(file))
    solved = Counter(row["id"] for row in rows if row["resolved"] == "1")
    tab = visit(folder / "items.html")
    assert set(tab.show("all-wrong")) == {row["id"] for row in rows} - set(solved)
    assert tab.texts(".answer h3") == ["134 arms alike"]
    tab.page.locator("[name=arm]").press_sequentially("20251205_SONAR")
    tab.page.keyboard.press("Enter")
    assert tab.texts(".answer h3")[0] == "20251205_sonar-foundation-agent_claude-opus-4-5"
    tab.show("wrong")
    assert tab.text(".count") == f"{500 - 396} of 500 items"
    assert all(visit(folder / name, width=390).fits() for name in ("index.html", "items.html"))


@needs_shared_data
def test_1319_items_by_4_arms(box, report, visit):
    table = SHARED_DATA / "gsm8k/example_model_solutions.jsonl"
    box.write("scorer.py", LAST_LINE)
    outputs = [f"--output={arm}={arm}.solution" for arm in GSM8K_ARMS]
    fields = ["--input", "question", "--expected", "ground_truth", "--scorer", "scorer.py"]
    box.evh("import", table, "--goal", "g", *fields, *outputs)
    rows = map(json.loads, table.read_text(encoding="utf-8").splitlines())
    right = Counter(sum(row[arm]["is_correct"] for arm in GSM8K_ARMS) for row in rows)
    counts = [1319, 1319 - right[4], right[0], 1319 - right[4] - right[0], 0, 0]
    tab = visit(report() / "items.html")
    assert tab.texts(".kinds span") == [f"{count:,}" for count in counts]
    assert tab.texts(".left-out") == []
    assert len(tab.listed()) == 100
    tab.click(".more")
    assert len(set(tab.listed())) == 200
    tab.search("therefore")
    assert tab.text(".count") == "367 of 1,319 items"
    tab.page.select_option("[name=arm]", "175b_verification")
    assert tab.text(".count") == "201 of 1,319 items"


def test_100000_items_are_all_there_and_no_file_is_over_10_mb(box, report, visit):
    box.goal(100_000)
    outputs = ["yes"] * 60_000 + [f"{n} " + "<" * 50 for n in range(40_000)]
    box.answer("a", outputs)
    box.answer("b", [*outputs[:-1], "yes"])
    folder = report()
    assert max(file.stat().st_size for file in folder.rglob("*.*")) < 10_000_000
    tab = visit(folder / "items.html")
    assert (tab.texts(".kinds span")[0], tab.texts(".left-out")) == ("100,000", [])
    assert tab.show("disagree") == ["i99999"]
    assert tab.texts(".output") == ["yes", outputs[-1]]
    tab.show("")
    assert tab.search('"39998 <"') == ["i99998"]
    assert visit(folder / "index.html").text(".suspects h2").startswith("39,999 items")


def test_a_preview_stays_one_file_of_whole_items_and_says_what_it_left_out(box, visit, tmp_path):
    box.goal(300)
    box.answer("a", outputs := [f"{n}" + "<\u4e2d" * 5_000 for n in range(300)])
    box.write("scorers/g.py", "def score(item, output):\n    return {'correct': True}\n")
    (tmp_path / "out").mkdir()
    box.evh("score-preview", "--html", tmp_path / "out/preview.html")
    (page,) = (tmp_path / "out").iterdir()
    assert 7_000_000 < page.stat().st_size < 10_000_000
    tab = visit(page)
    held, said = int(tab.texts(".kinds span")[0]), tab.text(".left-out")
    assert f"holds {held} of 300 items" in said and f"{300 - held} left out" in said
    assert tab.text(".output") == outputs[0]


def test_a_page_without_its_text_says_so_and_gives_no_count(box, report, browser):
    box.goal(3)
    box.answer("a", [f"{n}" * 600_000 for n in range(3)])
    folder = report()
    next(folder.glob("text/*")).unlink()
    page = browser.new_page()
    page.goto((folder / "items.html").as_uri() + "#q=q")
    assert 'Keep the folder "text" beside this page' in page.inner_text(".notice:visible")
    assert page.inner_text(".count") == "No search without all of the text"
    page.close()
