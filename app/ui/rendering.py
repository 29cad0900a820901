"""From a template to a reply that a browser may trust."""

from collections.abc import Callable, Coroutine
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson
from fastapi import APIRouter, Request
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect
from starlette.responses import HTMLResponse, Response

from ..api import READ
from ..base import figures
from ..base.problems import as_problem

if TYPE_CHECKING:
    from jinja2 import Environment

# Plotly adds an empty style element and fills it through the CSS object model, so that hash is allowed.
_EMPTY_STYLE = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
_POLICY = (
    f"default-src 'none'; script-src 'self'; style-src 'self' {_EMPTY_STYLE}; img-src 'self' data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
HEADERS = {"content-security-policy": _POLICY, "x-content-type-options": "nosniff"}


def render(template: str, status: int = 200, /, **context: Any) -> Response:
    text = _environment().get_template(template).render(context)
    return HTMLResponse(text.encode(errors="replace"), status, HEADERS | {"cache-control": "no-store"})


@cache
def _environment() -> "Environment":
    """Made for the first page, so that a service that shows none does not import Jinja."""
    from jinja2 import Environment, FileSystemLoader

    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    environment = Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    written = (figures.counted, figures.figure, figures.figures_apart, figures.moment, figures.percent)
    environment.filters.update({function.__name__: function for function in written})
    environment.globals["span"] = figures.span
    # Unlike `tojson`, this is escaped as any other text is, so it can stand in an attribute.
    environment.filters["json"] = lambda value: orjson.dumps(value).decode()
    return environment


class _Page(APIRoute):
    """Shows a refusal as a page. The scripts ask for JSON, and get the API's own form of it."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def show(request: Request) -> Response:
            try:
                return await handler(request)
            except Exception as error:
                if request.headers.get("accept") == "application/json" or isinstance(error, ClientDisconnect):
                    raise
                problem = as_problem(error)
                request.scope["call"].code = problem.code
                return render("problem.html", problem.status, problem=problem.document())

        return show


def page_router() -> APIRouter:
    return APIRouter(prefix="/ui", route_class=_Page, dependencies=[READ])
