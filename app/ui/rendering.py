"""From a template to a reply that a browser may trust."""

from collections.abc import Callable, Coroutine
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple
from urllib.parse import quote

import orjson
from fastapi import APIRouter, Depends, Request
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect
from starlette.responses import HTMLResponse, Response
from starlette.types import Scope

from featurizers.compare.drift import ENOUGH_ROWS

from ..api import READ
from ..base import figures
from ..base.problems import as_problem
from ..db.keys import Caller
from .release import static_digest
from .views.options import option_fields

if TYPE_CHECKING:
    from jinja2 import Environment

# Plotly adds an empty style element and fills it through the CSS object model, so that hash is allowed.
_EMPTY_STYLE = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
_POLICY = (
    f"default-src 'none'; script-src 'self'; style-src 'self' {_EMPTY_STYLE}; img-src 'self' data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
HEADERS = {"content-security-policy": _POLICY, "x-content-type-options": "nosniff"}


class Viewer(NamedTuple):
    """Whom a page is made for: the path under which they reach the service, and their key."""

    root: str
    caller: Caller | None

    @classmethod
    def of(cls, scope: Scope) -> "Viewer":
        return cls(quote(scope.get("root_path", "").rstrip("/")), getattr(scope["call"], "caller", None))

    @property
    def can_write(self) -> bool:
        return self.caller is not None and self.caller.scope == "write"

    def html(self, template: str, /, **context: Any) -> str:
        shared = {"root": self.root, "ui": f"{self.root}/ui", "key": self.caller, "can_write": self.can_write}
        return _environment().get_template(template).render(shared | context)

    def render(self, template: str, status: int = 200, /, **context: Any) -> Response:
        body = self.html(template, **context).encode(errors="replace")
        return HTMLResponse(body, status, HEADERS | {"cache-control": "no-store"})


async def _this_viewer(request: Request) -> Viewer:
    return Viewer.of(request.scope)


ThisViewer = Annotated[Viewer, Depends(_this_viewer)]


@cache
def _environment() -> "Environment":
    """Made for the first page, so that a service that shows none does not import Jinja."""
    from jinja2 import Environment, FileSystemLoader

    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    environment = Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    written = (figures.counted, figures.figure, figures.figures_apart, figures.moment, figures.percent)
    environment.filters.update({function.__name__: function for function in written})
    environment.globals.update(span=figures.span, enough_rows=ENOUGH_ROWS, query_options=option_fields())
    environment.globals["static"] = f"static-{static_digest()}"
    # Unlike `tojson`, this is escaped as any other text is, so it can stand in an attribute.
    environment.filters["json"] = lambda value: orjson.dumps(value).decode()
    return environment


def asks_for_json(request: Request) -> bool:
    """The scripts do, and get the API's own form of a refusal."""
    return request.headers.get("accept") == "application/json"


class _Page(APIRoute):
    """Shows a refusal as a page."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def show(request: Request) -> Response:
            try:
                return await handler(request)
            except Exception as error:
                if asks_for_json(request) or isinstance(error, ClientDisconnect):
                    raise
                problem = as_problem(error)
                request.scope["call"].code = problem.code
                viewer = Viewer.of(request.scope)
                return viewer.render("problem.html", problem.status, problem=problem.document())

        return show


def page_router(needs: Any = READ) -> APIRouter:
    return APIRouter(prefix="/ui", route_class=_Page, dependencies=[needs])
