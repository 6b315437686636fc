"""Reads evh's source for the findings whose fix is a command that changes something."""

import ast
import re

from sandbox import REPOSITORY

ONLY_SHOW = {"show", "runs", "rounds", "goals", "gate", "compare", "validate", "status", "log"}
"""These point at a cause. They are not meant to clear it."""
_SPELLED_OUT = re.compile(r"(?:^|: )(evh(?! uses)|git(?! failed| is)) ([a-z][a-z-]+(?: --fix)?)")
_SCOPES = ast.Module | ast.ClassDef | ast.FunctionDef


def commands_by_finding():
    """Pairs such as ("stale", "evh rescore"), each with a place where it is given."""
    paths = sorted((REPOSITORY / "evh").rglob("*.py"))
    modules = {path: ast.parse(path.read_bytes()) for path in paths}
    constants = {
        name: value
        for module in modules.values()
        for statement in module.body
        for name, value in _bindings(statement)
        if name.isupper() and name[0] != "_"
    }
    found = {}
    for path, module in modules.items():
        for call, scopes in _findings_in(module, [module]):
            reach = _Reach(scopes, constants, call)
            for code in set(reach.codes()):
                for verb in reach.verbs():
                    found[code, verb] = f"{path.relative_to(REPOSITORY)}:{call.lineno}"
    return found


def _findings_in(node, scopes):
    for child in ast.iter_child_nodes(node):
        if _is_finding(child):
            yield child, scopes
        yield from _findings_in(child, [child, *scopes] if isinstance(child, _SCOPES) else scopes)


def _is_finding(node):
    is_call = isinstance(node, ast.Call) and len(node.args) >= 3
    return is_call and ast.unparse(node.func).endswith(("Finding", "Error"))


def _bindings(node):
    """The names that a statement gives a value to, each with that value."""
    match node:
        case ast.FunctionDef(name):
            yield name, node
        case ast.Assign([target], value) | ast.AugAssign(target, _, value) | ast.For(target, value):
            for each in ast.walk(target):
                if isinstance(each, ast.Name | ast.Attribute) and isinstance(each.ctx, ast.Store):
                    yield getattr(each, "id", None) or each.attr, value


class _Reach:
    """All that a finding's code and fix may be computed from."""

    def __init__(self, scopes, constants, call):
        self._scopes, self._constants, self._call = scopes, constants, call

    def codes(self):
        for node in self._nodes(self._call.args[0], set()):
            if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("declare"):
                yield node.args[0].value

    def verbs(self):
        for node in self._nodes(self._call.args[2], set()):
            match node:
                case ast.Call(ast.Name("command"), [ast.Constant(verb), *rest]):
                    repairs = any(getattr(each, "value", None) == "--fix" for each in rest)
                    found = [("evh", f"{verb} --fix" if repairs else verb)]
                case ast.List([ast.Constant("git"), ast.Constant(verb), *_]):
                    found = [] if verb.startswith("--") else [("git", verb)]
                case ast.List([ast.Constant("rm" | "mv" as program), *_]):
                    found = [(program, "")]
                case ast.Constant(str(text)):
                    found = _SPELLED_OUT.findall(text)
                case _:
                    found = []
            yield from (" ".join(pair).strip() for pair in found if pair[1] not in ONLY_SHOW)

    def _nodes(self, expression, seen):
        for node in ast.walk(expression):
            yield node
            for value in self._values(node):
                if value not in seen:
                    seen.add(value)
                    yield from self._nodes(value, seen)

    def _values(self, node):
        match node:
            case ast.Attribute(ast.Name("self"), name):
                owner = next(each for each in self._scopes if isinstance(each, ast.ClassDef))
                return _values_of(name, ast.walk(owner))
            case ast.Name(name) | ast.Attribute(ast.Name("findings"), name):
                found = self._local(name) or _values_of(name, self._scopes[-1].body)
                return found or list(filter(None, [self._constants.get(name)]))
        return []

    def _local(self, name):
        """`fix` is often set anew for each finding, so only its latest values count."""
        nodes, line = list(ast.walk(self._scopes[0])), self._call.lineno
        since = max((n.lineno for n in nodes if _is_finding(n) and n.lineno < line), default=0)
        values = [each for each in _values_of(name, nodes) if each.lineno <= line]
        return [each for each in values if each.lineno > since] or values[-1:]


def _values_of(name, statements):
    found = (value for each in statements for bound, value in _bindings(each) if bound == name)
    return sorted(found, key=lambda value: value.lineno)
