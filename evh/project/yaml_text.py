"""YAML as people write it, read as strictly as TOML is."""

import re
from typing import Any

import yaml

from evh import findings
from evh.errors import EvhError

MOST_VALUES = 100_000


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """Keys are text, and none may be given twice: YAML would let the last win in silence."""
        keys = [key.value for key, _ in node.value]
        for key, _ in node.value:
            if keys.count(key.value) > 1:
                problem = f"the key `{key.value}` is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
        return {str(key): value for key, value in super().construct_mapping(node, deep).items()}


# PyYAML follows YAML 1.1, in which 1e-3 is text.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?[\d.]*\d[eE][-+]?\d+$"), list("-+.0123456789")
)


def parse_yaml(data: bytes, path: str) -> Any:
    try:
        _check_size(yaml.compose(data, _Loader))
        return yaml.load(data, _Loader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path} line {mark.line + 1}" if mark else path
        said = getattr(error, "problem", None) or getattr(error, "reason", error)
        fix = "fix that: indent with spaces, quote text that has a colon, and save as UTF-8"
        raise EvhError(findings.BAD_YAML, f"{place} is not valid YAML: {said}", fix) from None


def _check_size(root: yaml.Node | None) -> None:
    """A few lines of aliases can stand for billions of values."""
    pending: list[Any] = [root]
    for _ in range(MOST_VALUES):
        if not pending:
            return
        node = pending.pop()
        if isinstance(node, yaml.CollectionNode | tuple):
            pending += node if isinstance(node, tuple) else node.value
    raise ValueError(f"it stands for over {MOST_VALUES:,} values")
