"""Templates, which escape everything, and the small helpers that they share."""

import os
from datetime import datetime
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.responses import HTMLResponse

from threadkeep.base.model import count_text, exact_name, size_text, whence
from threadkeep.base.zone import READER_ZONE
from threadkeep.fs.encoding import well_formed
from threadkeep.fs.paths import is_within
from threadkeep.web.marking import marked


def render(template: str, status: int = 200, **context: object) -> HTMLResponse:
    return HTMLResponse(well_formed(_TEMPLATES.get_template(f"{template}.html").render(context)), status)


def url(path: str, /, **values: object) -> str:
    """An address. Names go in its query, where no slash or dot in them can change the route."""
    given = {name: value for name, value in values.items() if value}
    query = urlencode(given, doseq=True, safe=":/", errors="replace")
    return f"{path}?{query}" if query else path


def local(moment: datetime) -> datetime:
    try:
        return moment.astimezone(READER_ZONE.get())
    except (OverflowError, ValueError):
        return moment  # A file may claim the first or last day of the calendar.


def _place(path: str, home: str) -> str:
    return f"~{path[len(home) :]}" if len(home) > 1 and is_within(path, home) else path


def _project_name(project: str | None) -> str:
    return (os.path.basename(project) or project) if project else "no project"


_TEMPLATES = Environment(
    loader=PackageLoader("threadkeep.web"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(url=url, whence=whence)
_TEMPLATES.filters.update(
    basename=os.path.basename,
    counted=count_text,
    size=size_text,
    local=local,
    marked=marked,
    name=exact_name,
    place=_place,
    project_name=_project_name,
)
