"""The manual's examples work, and its links lead somewhere. `examples.py` says how to write one."""

import re

import pytest
from examples import BLOCK, KINDS, Reader, examples
from sandbox import REPOSITORY

README = REPOSITORY / "README.md"
PAGES = [README, *sorted(REPOSITORY.glob("docs/**/*.md"))]


def name_of(page):
    return page.relative_to(REPOSITORY).as_posix().removeprefix("docs/")


def links_of(page):
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text()))
    return [((page.parent / to).resolve() if to else page, anchor) for to, anchor in links]


@pytest.mark.sweep
@pytest.mark.parametrize("page", [p for p in PAGES if examples(p.read_text())], ids=name_of)
def test_the_examples_run(page, tmp_path):
    Reader(tmp_path).follow(page.read_text())


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_no_example_escapes_the_test(page):
    text = page.read_text()
    assert {example.kind for example in examples(text)} <= KINDS
    assert not re.search(r"^\s*(```|~~~|\$ )", BLOCK.sub("", text), re.MULTILINE)
    assert not re.search(r"# exit \d", text), "show the code with `$ echo $?`"


@pytest.mark.parametrize(
    "page",
    [
        "```console\n$ false\n```",
        "```console\n$ true\n$ echo $?\n1\n```",
        "```console\n$ echo 0.25 of it\n0.25\n```",
        "```console\n$ echo 0.1234567\n0.7654321\n```",
        "```console\n$ echo a; echo b\nb\na\n```",
        "```console\n$ git commit --allow-empty -m A\n$ git switch main\n```",
        "<!-- $ false -->",
        "<!-- $ echo a -->\n<!-- output -->\n> b\n<!-- end -->",
        "```python\n1 / 0\n```",
        "```python\nprint(1)\n```\n\n```text\n2\n```",
        "```toml\n[gate]\nrules = 'evidence'\n```",
        "```sh\nevh run --no-such-flag\n```",
    ],
)
def test_a_wrong_example_fails(page, tmp_path):
    with pytest.raises(AssertionError):
        Reader(tmp_path).follow(page)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for file, anchor in links_of(page):
        assert file.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", BLOCK.sub("", file.read_text()), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ]


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) <= {file for file, _ in links_of(README)}
