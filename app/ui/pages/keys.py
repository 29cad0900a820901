"""Asking for a key. The browser keeps it, and asks its user again whenever the service refuses it."""

from base64 import b64encode
from hashlib import sha256

from fastapi import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import Scope

from ...api import TRANSFORM, ThisCall
from ...base.problems import Problem
from ..rendering import ThisViewer, Viewer, asks_for_json, page_router

router = page_router(TRANSFORM)

_CHALLENGE = {"www-authenticate": 'Basic realm="featurizers"'}
# The style sheet needs a key too, so this page brings its own.
_STYLE = (
    "body{margin:0;background:#f6f7f9;color:#1b2230;font:15px/1.6 system-ui,sans-serif}"
    "main{max-width:32em;margin:15vh auto;padding:0 24px}a{color:#2f5bd0}"
)
_POLICY = (
    f"default-src 'none'; style-src 'sha256-{b64encode(sha256(_STYLE.encode()).digest()).decode()}'; "
    "img-src data:; base-uri 'none'; frame-ancestors 'none'"
)


@router.get("/key")
async def change_key(call: ThisCall, viewer: ThisViewer, old: str = "") -> Response:
    """Refuses the key named `old`, so that the browser forgets it and asks for another."""
    if call.caller.name != old:
        return RedirectResponse(f"{viewer.root}/ui", headers={"cache-control": "no-store"})
    return _locked(viewer, Problem("unauthenticated", "", headers=_CHALLENGE), old=old)


def refusal_page(problem: Problem, scope: Scope) -> Response | None:
    """For a request that is refused before any route runs: a page, if one was asked for."""
    request, viewer = Request(scope), Viewer.of(scope)
    path = scope["path"].removeprefix(scope.get("root_path", "").rstrip("/") + "/").lstrip("/")
    opened_by_hand = path in ("", "docs") and "text/html" in request.headers.get("accept", "")
    if asks_for_json(request) or not (opened_by_hand or path.partition("/")[0] == "ui"):
        return None
    scope["call"].code = problem.code
    return _locked(viewer, problem, sent="authorization" in request.headers)


def _locked(viewer: Viewer, problem: Problem, *, old: str = "", sent: bool = False) -> Response:
    page = viewer.render(
        "locked.html", problem.status, problem=problem.document(), style=_STYLE, old=old, sent=sent
    )
    page.headers.update(problem.headers | {"content-security-policy": _POLICY})
    return page
