"""Each page of the manual runs from top to bottom in a new repository.

In a `console` block, a line that begins with `$ ` runs in bash and must exit 0, or as a closing
`# exit N` says. Each other line must be in its output, in order; `...` stands for anything.
A block with `title="PATH"` is written to that file, and a `python run` block is executed.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from sandbox import REPOSITORY, Sandbox

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
BLOCK = re.compile(
    r"^(?P<fence>```+)(?P<info>[^\n]*)\n(?P<body>.*?)^(?P=fence)$", re.MULTILINE | re.DOTALL
)
COMMAND = re.compile(r"^\$ ((?:[^\n]*\\\n)*[^\n]*)\n", re.MULTILINE)


def execute(line, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        line,
        cwd=folder,
        env=os.environ | {"PATH": path},
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )


def play(session, folder):
    _, *parts = COMMAND.split(session)
    for command, shown in zip(parts[::2], parts[1::2], strict=True):
        done = execute(["bash", "-c", command], folder)
        code = re.search(r"# exit (\d+)$", command)
        assert done.returncode == (int(code[1]) if code else 0), f"$ {command}\n{done.stdout}"
        printed, position = " ".join(done.stdout.split()), 0
        for piece in (piece for line in shown.splitlines() for piece in line.split("...")):
            position = printed.find(wanted := " ".join(piece.split()), position)
            assert position >= 0, f"$ {command}\nlacks {wanted!r}:\n{done.stdout}"
            position += len(wanted)


def has_examples(page):
    return re.search(r"^```(console|python run)", page.read_text(), re.MULTILINE)


@pytest.mark.sweep
@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    box = Sandbox(tmp_path / "project")
    box.git("init", "-q", "-b", "main")
    for block in BLOCK.finditer(page.read_text()):
        if title := re.search(r'title="([^"]+)"', block["info"]):
            box.write(title[1], block["body"])
        elif block["info"] == "console":
            play(block["body"], box.root)
        elif block["info"] == "python run":
            done = execute([sys.executable, "-c", block["body"]], box.root)
            assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())
    ):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ]


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)\)", PAGES[0].read_text()))
    assert listed == {page.name for page in PAGES[1:]}
