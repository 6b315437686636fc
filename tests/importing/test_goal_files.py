"""A goal file as people save or paste it gives the clean file's view, or names the cause."""

import pytest

CLEAN = (
    'dataset = "g"\nscorer = "scorers/g.py"\nmin_coverage = 0.5\n[[axis]]\nmeasure = "correct"\n'
)


def save(box, text):
    (box.root / "data/goals/g.toml").write_bytes(text.encode())


def test_a_byte_order_mark_and_crlf_change_nothing(box):
    box.goal(items=2)
    save(box, CLEAN)
    box.answer("a", ["yes", "no"])
    view = box.view()
    save(box, "\ufeff" + CLEAN.replace("\n", "\r\n"))
    assert box.view() == view


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CLEAN.replace("\n", "\r"), "CR alone"),
        (CLEAN.replace("= 0.5", "=\u00a00.5").replace("\n", "\r\n"), "no-break space"),
        (CLEAN.replace('"g"', "\u201cg\u201d"), "left double quotation mark"),
        (f"```toml\n{CLEAN}```\n", "Markdown"),
        (f"{CLEAN}<<<<<<< HEAD\n", "merge conflict"),
        (CLEAN.replace("0.5", '"0.5"'), "without quotes"),
        (CLEAN.replace("0.5", "9" * 5000), "digits"),
        (CLEAN.replace("scorers/g", "scorers\\g"), "paths use /"),
        (CLEAN + 'better = "low', "straight quotes"),
        ("", "`dataset`"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_not_a_goal_file_is_refused_with_its_cause(box, text, words):
    box.goal()
    save(box, text)
    error = box.error("goals")
    assert "data/goals/g.toml" in error["message"]
    assert words in f"{error['message']} {error['fix']}"
