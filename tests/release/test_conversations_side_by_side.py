"""The first release sent a list of messages as JSON text. No run mixes that with conversations."""

import pytest
from arms import AXIS
from release.test_side_by_side import installed, released  # noqa: F401
from sandbox import codes

pytestmark = pytest.mark.slow


def write_chats(box, numbers, name="g"):
    chats = {n: [{"role": "user", "content": f"Question {n}"}] for n in numbers}
    rows = [{"id": f"i{n}", "input": chat, "expected": "yes"} for n, chat in chats.items()]
    box.write_rows(f"data/datasets/{name}.jsonl", rows)


@pytest.fixture
def sent(box, server, released):  # noqa: F811
    """Runs a command after the release stored two items. Gives the forms of its calls."""
    box.goal(2, f'{AXIS}[arms.a]\nmodel = "m"\nbase_url = "{server.url}"\n')
    write_chats(box, range(2))
    released("run")

    def forms(*words):
        before = len(server.requests)
        notes = codes(box.json(*words)["notes"])
        found = ["text" if r.prompt.startswith("[") else "chat" for r in server.requests[before:]]
        assert ("sent-as-text" in notes) == ("text" in found)
        assert "stale" not in notes
        return found

    return forms


def test_its_run_goes_on_as_text_until_it_is_measured_again(box, sent, released):  # noqa: F811
    assert sent("run") == []
    write_chats(box, range(3))
    assert sent("run") == ["text"]
    assert sent("run", "--repeats", "2") == ["text"] * 3
    assert sent("replay", "--arm", "a") == ["text"] * 3
    assert sent("run", "--again") == ["chat"] * 3
    write_chats(box, range(4))
    assert sent("run", "--repeats", "2") == ["chat"] * 5
    released("validate", "--strict")


def test_outputs_of_both_forms_are_not_taken_into_one_run(box, sent):
    write_chats(box, [2], "other")
    box.edit("data/goals/g.toml", 'dataset = "g"', 'dataset = "other"')
    assert sent("run") == ["chat"]
    write_chats(box, range(3), "both")
    box.edit("data/goals/g.toml", '"other"', '"both"')
    assert sent("run") == ["chat"] * 2
