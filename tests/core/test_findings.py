"""Each finding is declared once, in evh/findings.py, and given by that name."""

import ast
import re

from sandbox import REPOSITORY

from evh import findings

SOURCES = {
    path: path.read_text() for path in REPOSITORY.glob("evh/**/*.py") if path.name != "findings.py"
}
MAKERS = {
    "Finding",
    "EvhError",
    "DamagedError",
    "NewerFormatError",
    "NotFetchedError",
    "ScorerError",
}


def test_no_code_is_spelled_out_where_it_is_given():
    spelled = [
        f"{path}:{node.lineno}"
        for path, source in SOURCES.items()
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) in MAKERS
        if isinstance(node.args[0], ast.Constant | ast.JoinedStr)
    ]
    assert spelled == []


def test_each_code_has_one_name_that_spells_it():
    named = {name: code for name, code in vars(findings).items() if name.isupper()}
    codes = {name: code for name, code in named.items() if isinstance(code, str)}
    assert codes == {code.upper().replace("-", "_"): code for code in findings.DECLARED}


def test_each_code_is_given_somewhere():
    used = set(re.findall(r"findings\.([A-Z_\d]+)", "".join(SOURCES.values())))
    assert {code.upper().replace("-", "_") for code in findings.DECLARED} <= used
