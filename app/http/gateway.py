"""The outermost ASGI layer: request ids, access, errors, metrics and logs, and a short cut for transforms."""

import asyncio
import logging
import re
import secrets
from collections.abc import Callable
from itertools import count
from time import monotonic

from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..base.logs import event, log, request_id
from ..base.problems import Problem, as_problem
from ..db.database import caller_left
from ..db.versions import StoredVersion
from ..state.memory import Share, current_share
from ..state.service import Call, Service
from .access import ANYONE, admit
from .replies import Headers, problem_reply
from .sending import Sender
from .transform.route import transform, transform_at_once

_READINESS = ("/readyz", "/v2/health/ready")
PROBES = ("/healthz", "/v2/health/live", *_READINESS)
TRANSFORM_ROUTE = "/v1/featurizers/{ref}/transform"

_TRANSFORM_PATH = re.compile(TRANSFORM_ROUTE.format(ref="([^/]+)"))
_REQUEST_ID = re.compile(rb"[\w.:=/+-]{1,128}")
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})
_CLIENT_LEFT = 499
_WHOLE_REPLY = b"HTTP/1.1 200 OK\r\n%b\r\nx-request-id: %b\r\nfeaturizer-version: %d\r\n%b\r\n%b"

RefusalPage = Callable[[Problem, Scope], Response | None]


class Gateway:
    """`refusal_page` gives a page in place of a problem's JSON, if the caller is a browser."""

    def __init__(
        self, service: Service, routes: ASGIApp, refusal_page: RefusalPage = lambda *_: None
    ) -> None:
        self.service, self.routes, self.prefix = service, routes, service.settings.root_path
        self._refusal_page = refusal_page
        self._allowed_hosts = tuple(service.settings.allowed_host)
        self._ids = count(secrets.randbits(95) | 1 << 95)
        self._log_everything = log.isEnabledFor(logging.DEBUG)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.routes(scope, receive, send)
        began, path, headers = monotonic(), self._route_path(scope), dict(scope["headers"])
        call = scope["call"] = Call(self.service, self._identifier(headers).decode(), headers)
        call.memory = Share(self.service.budget, scope.get("client_left", bool))
        request_id.set(call.request_id)
        current_share.set(call.memory)
        sender = Sender(call, send)

        async def receive_while_admitted() -> Message:
            message = await receive()
            if message["type"] == "http.request" and not message.get("more_body"):
                await self._admit(call)  # the key may have been revoked while the body was arriving
            return message

        try:
            if path in PROBES:
                call.caller, call.route = ANYONE, path
                if path in _READINESS and scope.get("draining"):
                    raise Problem("shutting_down", "The server is shutting down. Send requests to another.")
                return await self.routes(scope, receive, sender)
            try:
                await self._admit(call)
            finally:
                sender.stale = self.service.catalog.stale
            if scope["method"] == "POST" and (match := _TRANSFORM_PATH.fullmatch(path)):
                call.route = TRANSFORM_ROUTE
                reply = await transform(call, match[1], scope["query_string"], receive_while_admitted)
                await reply(scope, receive, sender)
            else:
                caller_left.set(scope.get("client_left", bool))
                await self.routes(scope, receive_while_admitted, sender)
        except ClientDisconnect as error:
            error.__traceback__ = None
            call.status, call.code = call.status or _CLIENT_LEFT, "client_left"
        except asyncio.CancelledError:  # the time to finish in, after SIGTERM, is over
            detail = "The server is shutting down. Send the request again; a job that it started goes on."
            await self._refuse(Problem("shutting_down", detail), scope, receive, sender)
        except Exception as error:
            problem = as_problem(error)
            # Its frames hold the body in a cycle, and a few large refusals would fill the memory.
            error.__traceback__ = None
            await self._refuse(problem, scope, receive, sender)
        finally:
            call.memory.ended = True
            call.memory.release()
            self._record(call, scope, monotonic() - began)

    def _route_path(self, scope: Scope) -> str:
        """The path without the prefix, which a proxy may have taken off. The scope's path always has it."""
        path: str = scope["path"]
        if self.prefix:
            if f"{path}/".startswith(f"{self.prefix}/"):
                path = path.removeprefix(self.prefix) or "/"
            scope["root_path"], scope["path"] = self.prefix, self.prefix + path
        return path

    async def _admit(self, call: Call) -> None:
        catalog = self.service.catalog
        if monotonic() >= catalog.refresh_after:
            await catalog.refresh()
        call.caller = admit(call.headers, catalog.callers, self._allowed_hosts)

    async def _refuse(self, problem: Problem, scope: Scope, receive: Receive, send: Send) -> None:
        """A reply that has begun is left unfinished: the server then cuts the connection, and the client knows."""
        reply = self._refusal_page(problem, scope) or problem_reply(problem, scope)
        if not scope["call"].status:
            await reply(scope, receive, send)

    def answer_at_once(
        self, ref: str, query: bytes, headers: dict[bytes, bytes], body: bytes, server_headers: Headers
    ) -> bytes | None:
        """The whole HTTP reply to a transform that needs no waiting and no log line, and that succeeds.

        Any other request leaves no trace here, and is then answered through ASGI.
        """
        began, catalog = monotonic(), self.service.catalog
        if began >= catalog.refresh_after or self._log_everything:
            return None
        identifier = self._identifier(headers)
        call = Call(self.service, identifier.decode(), headers)
        try:
            call.caller = admit(headers, catalog.callers, self._allowed_hosts)
            reply = transform_at_once(call, ref, query, body)
        except Exception:
            return None
        if reply is None or call.stored is None:
            return None
        self._count_transform(call, call.stored, "POST", TRANSFORM_ROUTE, 200, monotonic() - began)
        lines = b"\r\n".join(map(b": ".join, server_headers + reply.raw_headers))
        stale = b"featurizer-stale: true\r\n" if catalog.stale else b""
        return _WHOLE_REPLY % (lines, identifier, call.stored.number, stale, reply.body)

    def _identifier(self, headers: dict[bytes, bytes]) -> bytes:
        given = headers.get(b"x-request-id")
        return given if given and _REQUEST_ID.fullmatch(given) else b"%x" % next(self._ids)

    def _count_transform(
        self, call: Call, version: StoredVersion, method: str, route: str, status: int, seconds: float
    ) -> None:
        metrics = self.service.metrics
        metrics.transform(method, route, status, version.name, version.number, call.rows or 0, seconds)
        if status == 200 and call.served and call.code is None:
            self.service.traffic.add(version, call.served, call.rows or 0)
        for notice in call.notices:
            metrics.warning(
                version.name, version.number, notice["code"], notice.get("column") or "", notice["count"]
            )

    def _record(self, call: Call, scope: Scope, seconds: float) -> None:
        version, status = call.stored, call.status or _CLIENT_LEFT
        # Labels never hold what a client wrote, so their number is bounded.
        route = call.route or getattr(scope.get("route"), "path", "unmatched")
        method = scope["method"] if scope["method"] in _METHODS else "other"
        if version is not None and call.rows is not None:
            self._count_transform(call, version, method, route, status, seconds)
            routine = True
        else:
            self.service.metrics.request(method, route, status, seconds)
            routine = route in PROBES or route == "/metrics"
        if routine and status == 200 and call.code is None and not self._log_everything:
            return
        event(
            "request",
            logging.ERROR if status >= 500 else logging.INFO,
            method=method,
            path=scope["path"][:200],
            status=status,
            code=call.code,
            ms=round(seconds * 1000, 2),
            key=call.caller.name if hasattr(call, "caller") else None,
            version=version and version.ref,
            rows=call.rows,
        )
