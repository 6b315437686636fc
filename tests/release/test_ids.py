"""The ids and reply keys that the first release gave. If one moves, users' scores go stale."""

import json

import pytest
from sandbox import REPOSITORY

from evh.project.builtins import BUILTINS

FIXTURES = REPOSITORY / "tests/fixtures"
RELEASED = json.loads((FIXTURES / "released-ids.json").read_text())

GRADERS = """
    exact normalized contains regex token_overlap number choice json_fields efficiency cosine
    answer_correctness faithfulness relevance context_recall criterion
"""
MODEL = '[judge]\nmodel = "m"\nbase_url = "URL"\nparameters = { temperature = 0 }\n'
FUNCTION = '[judge]\nfunction = "judge.py"\n'
JUDGES = {"model": MODEL, "function": FUNCTION}
FIELDS = 'answer_field = "answer"\ncontext_field = "found"\n'
RUBRIC = """
    criteria:
      - {name: right, grader: number, weight: 2, hard_gate: true}
      - {name: polite, grader: judge, description: Be polite, levels: {0: rude, 1: kind}}
      - {name: short, grader: "short.py:score"}
    thresholds: {pass: 0.6}
"""
FILES = {
    "judge.py": "def judge(prompt):\n    return '1'\n",
    "short.py": "def score(item, output):\n    return len(output) < 9\n",
    "rubric.yaml": RUBRIC,
    "package.py": "from evh import graders\nscore = graders.exact\n",
    "attribute.py": "import evh\ndef score(i, o):\n    return evh.graders.exact(i, o)\n",
    "one.py": "from evh.graders import exact\nscore = exact\n",
    "helper.py": "from evh.graders import output_text\ndef score(i, o):\n    return 1\n",
    "own.py": "def score(item, output, judge):\n    return float(judge(f'Rate: {output}'))\n",
    "kit.py": "from evh import evalkit\nscore = evalkit.scorer(None)\n",
}
SCORERS = {
    **{name: f'scorer = "builtin:{name}"\n{FIELDS}{MODEL}' for name in GRADERS.split()},
    "options": 'scorer = "builtin:regex"\nscorer_options = { pattern = "A: (.*)" }\n',
    "band": 'scorer = "builtin:efficiency"\nefficiency_slo = { good_seconds = 1 }\n',
    "remote": 'scorer = "builtin:cosine"\nembeddings = { model = "e", base_url = "URL" }\n',
    "rubric": f'scorer = "rubric.yaml"\n{MODEL}',
    "kit": 'scorer = "kit.py"\njudge_required = true\n',
    "own": f'scorer = "own.py"\n{FUNCTION}',
    **{
        name: f'scorer = "{name}.py"\n{FIELDS}'
        for name in ("short", "package", "attribute", "one", "helper")
    },
}
PROMPTS = {
    **{name: f"builtin:{name}" for name in ("faithfulness", "relevance", "context_recall")},
    "rubric": "rubric.yaml",
    "own": "own.py",
}
IMPORTS = {
    "inspect": ["inspect/toolcall.json"],
    "lm-eval": ["lm-eval/lower-is-better/close"],
    "promptfoo": ["promptfoo/contains-all.json"],
    "table": ["tables/two-part-id.jsonl", "--where=turn=1", "--id=question_id", "--score=score"],
}


def with_goal(box, text, url="http://127.0.0.1:1"):
    for path, content in FILES.items():
        box.write(path, content)
    item = {"id": "i0", "input": "2 + 2?", "expected": "4", "context": "Two and two are four."}
    box.write_rows("data/datasets/g.jsonl", [item])
    box.write("data/goals/g.toml", 'dataset = "g"\n' + text.replace("URL", url))


def scorer_id(box, name):
    with_goal(box, SCORERS[name])
    return box.json("scorers")["scorers"][0]["scorer"]


def reply_keys(box, server, name, judge):
    with_goal(box, f'scorer = "{PROMPTS[name]}"\n{judge}', server.url)
    box.answer("a", ["4"])
    box.evh("judge", "--keep-going")
    lines = b"".join(box.files("data/**/*.replies.jsonl").values()).splitlines()
    return sorted(json.loads(line)["key"] for line in lines)


def imported_id(box, tool):
    file, *flags = IMPORTS[tool]
    box.evh("import", FIXTURES / "cases" / file, *flags, "--goal", "g")
    return box.view()["arms"][0]["scorer"]


@pytest.mark.parametrize("name", SCORERS)
def test_a_scorer_keeps_its_id_at_version_1(box, monkeypatch, name):
    for each, builtin in BUILTINS.items():
        monkeypatch.setitem(BUILTINS, each, builtin._replace(version=1))
    assert scorer_id(box, name) == RELEASED["scorers"][name]


@pytest.mark.parametrize("name", PROMPTS)
@pytest.mark.parametrize(("kind", "judge"), JUDGES.items(), ids=list(JUDGES))
def test_a_judges_reply_keeps_its_key(box, server, name, kind, judge):
    assert reply_keys(box, server, name, judge) == [RELEASED["replies"][kind][name]]


@pytest.mark.parametrize("tool", IMPORTS)
def test_imported_scores_keep_their_scorers_id(box, tool):
    assert imported_id(box, tool) == RELEASED["importers"][tool]
