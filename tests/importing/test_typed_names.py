"""Commands find an arm or an item that is typed in another Unicode form."""

import unicodedata

import pytest

COMPOSED, APART = (unicodedata.normalize(form, "café") for form in ("NFC", "NFD"))


@pytest.mark.sweep
@pytest.mark.parametrize(
    "words",
    [
        "show {}",
        "show --item {}",
        "runs --arm {}",
        "log --arm {}",
        "compare {} other",
        "compare other {}",
        "export --arm other --arm {}",
    ],
)
def test_the_answer_is_the_same(box, words):
    rows = [{"id": COMPOSED, "m": arm, "ok": 1} for arm in (COMPOSED, "other")]
    box.import_rows(rows, "--goal=g", "--score=ok", "--arm-field=m")
    one, other = (box.evh(*words.format(name).split()).out for name in (COMPOSED, APART))
    assert one == other


def test_a_record_has_the_stored_form(box):
    box.import_rows([{"id": 1, "ok": 1}], "--goal=g", "--score=ok", "--arm", COMPOSED)
    assert box.json("promote", "--arm", APART)["written"]
    assert box.json("promote", "--arm", COMPOSED)["written"] == []
