"""Templates, and the words and figures that they use. All that they print is escaped."""

from datetime import date, datetime
from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context

from node import RESEARCH_NOTICE
from node.console import charts
from node.results import budget_table, vocabulary, wording
from processing.views import SIDE_NAMES


def render(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    """Return a page, or a fragment of one."""
    own = {
        "config": request.app.state.site.config,
        "login": getattr(request.state, "login", None),
        "url": request.url,
    }
    return HTMLResponse(_TEMPLATES.get_template(template).render(own | values), status)


@pass_context
def _when(context: Context, moment: datetime) -> str:
    local, today = moment.astimezone(zone := context["config"].zone), datetime.now(zone).date()
    return local.strftime("%H:%M" if local.date() == today else "%Y-%m-%d %H:%M")


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


_TEMPLATES = Environment(
    loader=PackageLoader("node.console"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters |= {
    "when": _when,
    "figure": wording.figure,
    "duration": _duration,
    "day": date.toordinal,
}
_TEMPLATES.globals |= {
    "charts": charts,
    "wording": wording,
    "vocabulary": vocabulary,
    "LEFT_OUT": budget_table.LEFT_OUT,
    "NOTICE": RESEARCH_NOTICE,
    "SIDE_NAMES": SIDE_NAMES,
}


def compile_templates() -> None:
    """So that the first visitor of a page does not wait for it."""
    for name in _TEMPLATES.list_templates():
        _TEMPLATES.get_template(name)
