"""The ASGI application."""

import asyncio
import gc
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.middleware.errors import ServerErrorMiddleware
from starlette.responses import Response

from featurizers.errors import Fault

from .. import ui
from ..api import (
    aliases,
    datasets,
    evaluations,
    exports,
    fit,
    inference,
    insights,
    jobs,
    signature,
    sources,
    system,
    tags,
    traffic,
    transform,
    versions,
)
from ..api.openapi import PROBLEM_RESPONSES, describe
from ..base.problems import Problem
from ..base.settings import Settings
from ..http.gateway import Gateway
from ..http.replies import problem_reply
from ..state.service import Service
from .freed_memory import return_freed_memory
from .stalls import Stalls

_SWITCH_SECONDS = (
    0.001  # the longest that the event loop waits for a busy thread to let go of the interpreter
)

# To add routes, see `api/__init__.py`, and list the router here.
ROUTERS = [
    datasets.router,
    sources.router,
    fit.router,
    transform.router,
    versions.router,
    signature.router,
    exports.router,
    aliases.router,
    tags.router,
    evaluations.router,
    jobs.router,
    inference.router,
    insights.router,
    traffic.router,
    system.router,
    ui.router,
]


def create_app(
    settings: Settings, metrics_folder: Path | None = None, job_queued: threading.Event | None = None
) -> Gateway:
    """The database must have been migrated. Serving processes that share `metrics_folder` share their counts."""
    service, routes = Service(settings, metrics_folder, job_queued), create_routes()
    routes.state.service = service
    # Starlette's outermost layer would answer 500 to every error before the gateway could map it.
    stack = routes.build_middleware_stack()
    routes.middleware_stack = stack.app if isinstance(stack, ServerErrorMiddleware) else stack
    return Gateway(service, routes, ui.refusal_page)


def create_routes() -> FastAPI:
    routes = FastAPIOffline(
        title="Featurizers",
        version=version("featurizers"),
        summary="Fit a feature pipeline once, keep it as an immutable version, and get the same features anywhere.",
        redoc_url=None,
        static_url="/docs/assets",
        swagger_ui_parameters={"validatorUrl": None},
        lifespan=_lifespan,
        responses=PROBLEM_RESPONSES,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={HTTPException: _refused, RequestValidationError: _invalid},
    )
    for router in ROUTERS:
        routes.include_router(router)
    describe(routes)
    return routes


@asynccontextmanager
async def _lifespan(routes: FastAPI) -> AsyncIterator[dict[str, object]]:
    service: Service = routes.state.service
    stalls = Stalls(service.settings)
    chores = [service.catalog.follow(), stalls.watch(), return_freed_memory(service.budget)]
    tasks = list(map(asyncio.create_task, chores))
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.freeze()  # else each full collection walks every imported module, in the middle of a request
    async with service.traffic.running():
        yield {"connections": stalls.connections}
    for task in tasks:
        task.cancel()


async def _refused(request: Request, error: HTTPException) -> Response:
    code, detail = {
        400: ("unreadable_input", f"{error.detail}."),
        404: ("not_found", "There is no such route. /docs lists them."),
        405: ("method_not_allowed", f"This route does not take {request.method}. /docs lists its methods."),
    }.get(error.status_code, ("invalid_request", str(error.detail)))
    return problem_reply(
        Problem(code, detail, status=error.status_code, headers=error.headers), request.scope
    )


async def _invalid(request: Request, error: RequestValidationError) -> Response:
    faults = []
    for each in error.errors()[:20]:
        place, *path = each["loc"]
        pointer = "".join(f"/{key}" for key in path)
        in_body = place == "body"
        fault = Fault(detail=f"{pointer or 'The body' if in_body else f'`{pointer[1:]}`'}: {each['msg']}.")
        faults.append(fault | Fault(detail=fault["detail"], pointer=pointer) if in_body else fault)
    return problem_reply(Problem("invalid_request", faults[0]["detail"], errors=faults), request.scope)
