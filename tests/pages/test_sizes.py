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


def test_100000_items_fit_in_10_mb_and_the_telling_ones_are_kept(box, report, visit):
    box.goal(100_000)
    outputs = ["yes"] * 60_000 + [f"{n} " + "<" * 150 for n in range(40_000)]
    box.answer("a", outputs)
    box.answer("b", [*outputs[:-1], "yes"])
    folder = report()
    assert max(page.stat().st_size for page in folder.iterdir()) < 10_000_000
    tab = visit(folder / "items.html")
    held = tab.texts(".kinds span")[0]
    said = tab.text(".left-out")
    assert f"holds {held} of 100,000 items" in said
    assert f"{100_000 - int(held.replace(',', '')):,} left out" in said
    assert tab.show("disagree") == ["i99999"]
    assert visit(folder / "index.html").text(".suspects h2").startswith("39,999 items")


def test_long_outputs_fill_a_page_no_further_than_10_mb(box, report):
    box.goal(300)
    box.answer("a", [f"{n}" + "<\u4e2d" * 5_000 for n in range(300)])
    page = report() / "items.html"
    assert 7_000_000 < page.stat().st_size < 10_000_000
    assert "of 300 items" in page.read_text(encoding="utf-8")
