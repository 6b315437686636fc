"""Fills a template. Escaping is on, so users' text stays text."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from evh.analysis.numerals import Figure
from evh.phrases import counted, listed, one_line
from evh.records.ids import short
from evh.render import agreement, diff, scoring, slices, suites, views, words
from evh.render.doc import Doc
from evh.render.html import arms, charts, scatter, trends
from evh.version import VERSION

SIGNATURE = '<!doctype html>\n<html lang="en" data-evh>'
"""How every page begins, which tells it from a file that evh must not overwrite."""


def page(template: str, **context: Any) -> str:
    return f"{SIGNATURE}\n{_environment().get_template(template).render(context)}\n</html>\n"


def _spelled_out(value: Any) -> Any:
    """A direction override in a name would otherwise turn the numbers after it around."""
    return "\n".join(map(one_line, value.splitlines())) if type(value) in (str, Figure) else value


def _static(name: str) -> Markup:
    return Markup((files(__package__) / "static" / name).read_text(encoding="utf-8"))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_spelled_out,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["short"] = short
    environment.add_extension("jinja2.ext.do")
    script = Markup().join(
        map(_static, ("tables.js", "item.js", "search.js", "detail.js", "explorer.js"))
    )
    environment.globals.update(
        style=Markup().join(map(_static, ("page.css", "charts.css", "item.css", "explorer.css"))),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        version=VERSION,
        Doc=Doc,
        counted=counted,
        listed=listed,
        words=words,
        views=views,
        diff=diff,
        scoring=scoring,
        slices=slices,
        suites=suites,
        agreements=agreement,
        arms=arms,
        charts=charts,
        scatter=scatter,
        trends=trends,
    )
    return environment
