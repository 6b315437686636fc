"""Transcripts and reasons in the explorer."""

import json
import random
import re
from collections import defaultdict

import msgspec
import pytest
from sandbox import SHARED_DATA, needs_shared_data

from evh.analysis.items.details import Answer, ItemView, Judgement
from evh.records.rows import Call, ScoreRow
from evh.render.html.content import Block, Turn, content
from evh.render.html.item import item_data

TAU = SHARED_DATA / "taubench/gpt-4o-airline.json"
MARKUP = "</script><img src=x id=planted> <b>&amp; [a](javascript:1) ![b](x.png)"
EXPLAINS = """
import evh
def score(item, output):
    return {"correct": evh.Score(%s, why=%r + output)}
"""


def said(role, text):
    return {"role": role, "content": text}


def called(tool, arguments, call_id, result):
    call = {"id": call_id, "function": {"name": tool, "arguments": json.dumps(arguments)}}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call_id, "content": result},
    ]


def talk(box, arm, *transcripts):
    rows = ({"id": f"i{n}", "chat": each} for n, each in enumerate(transcripts))
    box.import_rows(rows, "--goal", "g", "--arm", arm, "--messages", "chat")


def test_values_become_prose_json_or_turns():
    assert content('{"a":1}') == '{"a":1}'
    assert content({"p": 'C:\\n "é"\n', "n": 10**18 + 1}) == Block(
        '{"p": "C:\\n "é"\n", "n": 1000000000000000001}', code=True
    )
    assert isinstance(content([{"role": "admin", "name": "Ann"}]), Block)
    use = {"type": "tool_use", "id": "t", "name": "find", "input": {"q": 1}}
    result = {"type": "tool_result", "tool_use_id": "t", "content": "{oops", "is_error": True}
    assert content([said("assistant", [use]), said("user", [result])]) == (
        Turn("assistant", (Block('{"q": 1}', True, "call", "find", "t"),)),
        Turn("tool", (Block("{oops", True, "error", "find", "t"),)),
    )
    assert content([said("assistant", [{"type": "audio"}]) | {"refusal": "No"}]) == (
        Turn("assistant", (Block('{"type": "audio"}', True), Block("No", True, "refusal"))),
    )


def test_blind_json_holds_no_name_and_no_score():
    row = ScoreRow("i", measures={"correct": 1}, why={"correct": "reasoned"})
    scored = Judgement(scorer="s", labels="", record="", is_read=True, scores=row, replies=[])
    answer = Answer(
        arm="secret",
        run="",
        pass_number=2,
        output="yes",
        error=None,
        call=Call(tokens=7),
        judgements=[scored],
    )
    item = ItemView(id="i", input="q", expected=None, context=None, meta={}, answers=[answer])
    (whole,) = item_data(item, [answer]).answers
    assert (whole.title, whole.reasons) == ("secret, pass 2", (("correct", "reasoned"),))
    blind = item_data(item, [answer], names=False, scores=False)
    assert msgspec.json.encode(blind.answers) == b'[{"output":"yes"}]'


def test_two_conversations_go_side_by_side_from_where_they_differ(box, report, visit):
    box.goal(2)
    start = [said("system", "Be brief, always."), said("user", "Go")]
    for arm, reply in (("a", "yes"), ("b", "no")):
        turns = [*start, *called("find", {"q": 1}, arm, "far " * 300), said("assistant", reply)]
        talk(box, arm, turns, turns)
    page = report() / "items.html"
    assert page.read_text(encoding="utf-8").count("Be brief, always.") == 1
    tab = visit(page)
    assert tab.texts(".turn > * > b") == ["system", "user", "assistant", "tool", "assistant"]
    assert tab.texts(".block b") == ["find", "find"]
    assert tab.texts(".turn .prose:visible, .turn pre:visible") == ["Go", '{"q": 1}', "yes"]
    tab.click(".unfold")
    assert tab.page.locator(".turn .prose:visible, .turn pre:visible").count() == 5
    assert tab.search("always") == ["i0", "i1"] and tab.in_view("mark")
    tab.search("")
    tab.page.select_option("[name=right]", "1:b")
    tab.page.reload()
    assert tab.text(".common > summary") == "Alike for 4 turns; they differ from turn 5"
    assert tab.texts(".side .turn .prose") == ["yes", "no"]
    (x, y), (other_x, other_y) = (tab.centre(f".side .turn >> nth={n}") for n in (0, 1))
    assert x < other_x and y == other_y
    tab.page.keyboard.press("j")
    assert (tab.text(".detail h2"), tab.texts(".side h3")) == ("i1", ["a", "b"])
    assert visit(page, "#right=1:b", width=390).fits()


def test_markdown_is_drawn_and_no_character_is_lost(box, report, visit):
    text = (
        "# Plan\n\n- **Book** it\n  - `2 * 3`\n2*3*4 is *not* <<5>>\n"
        "| a | b |\n|---|---|\n| 1 | **2** |\n```py\nx = '**y**'\n```\n> so\n```\nopen"
    )
    signs = ["**", "*", "`", "```", "|", "|-|", "\n", "\r\n", "# ", "- ", "> ", " ", "a"]
    chance = random.Random(0)
    noise = ["".join(chance.choices(signs, k=40)) for _ in range(200)]
    noise += ["a" + "`" * 200_000, "`" * 200_000 + " `", "*a " * 50_000]  # A model in a loop.
    box.goal(2)
    talk(box, "a", [said("assistant", text)], [said("assistant", each) for each in noise])
    tab = visit(report() / "items.html")
    assert tab.texts(".turn :is(strong, em, code)") == ["Book", "2 * 3", "not", "2"]
    assert tab.texts(".turn pre") == ["x = '**y**'", "open"]
    assert tab.page.locator(".turn :is(th, td):visible").all_inner_texts() == list("ab12")
    tab.search('"book** it"')
    assert "".join(tab.page.locator(".turn mark").all_inner_texts()) == "Book** it"
    tab.click(".as-typed")
    assert tab.page.inner_text(".turn pre") == text
    tab = visit(report() / "items.html", "#item=i1")
    assert tab.page.locator(".turn .prose").all_text_contents() == noise


def test_markup_in_a_message_a_tool_or_a_reason_stays_text(box, report, visit, tmp_path):
    box.goal(1, scorer=EXPLAINS % (0, MARKUP))
    turns = [said(MARKUP, MARKUP), *called(MARKUP, {MARKUP: MARKUP}, MARKUP, MARKUP)]
    talk(box, "a", [*turns, said("assistant", "!")])
    folder = report()
    box.write("scorers/g.py", EXPLAINS % (1, "now "))
    box.evh("score-preview", "--html", tmp_path / "preview.html")
    for page, reason in ((folder / "items.html", MARKUP), (tmp_path / "preview.html", "now ")):
        tab = visit(page, "#q=planted", width=390)
        assert tab.text(".answer .reason") == f"reason for correct: {reason}!"
        assert tab.texts(".block b") == [MARKUP] * 2
        assert tab.texts(".turn .prose") == [MARKUP, "!"]
        assert tab.page.locator("img, #planted, .turn a").count() == 0 and tab.fits()
    assert tab.text(".answer .earlier").endswith(f"correct = 0 reason for correct: {MARKUP}!")


def strings(value):
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from strings(each)
    elif isinstance(value, str):
        yield value


def import_tau(box, flag):
    fields = ["--id", "task_id", "--input", "info.task.instruction", "--repeat-field", "trial"]
    box.evh("import", TAU, "--goal", "g", "--arm", "a", *fields, flag, "traj", "--score", "reward")


@needs_shared_data
@pytest.mark.parametrize(("flag", "column"), [("--messages", "messages"), ("--output", "output")])
def test_searches_and_filters_on_tau_bench_equal_the_export(box, report, visit, flag, column):
    import_tau(box, flag)
    box.evh("export", "--each-pass", "--out", "rows.jsonl")
    texts, rewards = defaultdict(str), defaultdict(set)
    for row in map(json.loads, (box.root / "rows.jsonl").read_bytes().splitlines()):
        turns = [[turn.get("content"), turn.get("tool_calls")] for turn in row[column]]
        texts[row["id"]] += (
            "\0".join(strings([row["input"], turns, ""])).lower().replace("\u2019", "'")
        )
        rewards[row["id"]].add(row["reward"])
    kinds = {
        "": set(texts),
        "wrong": {item for item, values in rewards.items() if 0 in values},
        "all-wrong": {item for item, values in rewards.items() if values == {0}},
        "unsteady": {item for item, values in rewards.items() if len(values) == 2},
    }
    assert [len(items) for items in kinds.values()] == [50, 40, 14, 26]
    tab = visit(report() / "items.html")
    assert [len(tab.search(typed)) for typed in ("book_reservation", '"business"')] == [10, 33]

    chance, everything = random.Random(0), "\0".join(texts.values())
    words = sorted(set(re.findall(r"\b[a-z]\w{5,}", everything)))
    phrases = sorted(set(re.findall(r"\b[a-z]{4,} [a-z]{4,}\b", everything)))
    for term in ["can't", *chance.sample(words, 15), *chance.sample(phrases, 10)]:
        kind = chance.choice(list(kinds))
        tab.show(kind)
        expected = {item for item in kinds[kind] if term in " ".join(texts[item].split())}
        assert set(tab.search(f'"{term}"' if " " in term else term)) == expected, (term, kind)
        assert not expected or tab.in_view("mark.current"), term


@needs_shared_data
def test_the_last_message_of_every_tau_bench_transcript_can_be_reached(box, report, visit):
    import_tau(box, "--messages")
    tab = visit(report() / "items.html")
    tab.search("the")
    tab.search("")
    read = tab.page.evaluate(
        """() => [...document.querySelectorAll(".list a")].map(row => {
            row.click();
            return [row.firstChild.textContent, [0, 1, 2, 3].map(pass => {
                document.querySelectorAll(".read a")[pass].click();
                const turns = document.querySelectorAll(".side .turn");
                const text = [...turns].at(-1).querySelector(".prose, pre");
                return [turns.length, text.textContent, text.checkVisibility()];
            })];
        })"""
    )
    rows = json.loads(TAU.read_bytes())
    assert len(rows) == 200
    for row in rows:
        turns, last, is_visible = dict(read)[str(row["task_id"])][row["trial"]]
        assert (turns, is_visible) == (len(row["traj"]), True)
        assert last.split() == row["traj"][-1]["content"].split() or json.loads(last) == json.loads(
            row["traj"][-1]["content"]
        )
