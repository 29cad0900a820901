"""The routes, and what they share. A new module makes a router, which `server.application.ROUTERS` lists:

    router = APIRouter(prefix="/v1/things", tags=["Things"])

    @router.post("/{ref}", dependencies=[READ], response_model=Thing)
    async def describe_thing(ref: Ref, call: ThisCall, request: Request) -> Response:
        stored, loaded = await call.resolve(ref)
        body = await read_body(call, request.receive, "max_transform_bytes")
        return json_document(await call.service.compute(describe, loaded.runtime, body))

The gateway has checked the key before any route runs; each route names the scope that it needs. Raise `Problem`
or let the library's errors through. `read_model` reads a small JSON body, and `submit.py` runs a job.
"""

from typing import Annotated, Any, TypeVar

from fastapi import Depends, Path, Query, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError

from ..base.documents import parse_object
from ..base.refs import check_name
from ..db.keys import Scope
from ..db.paging import Paging
from ..http.bodies import read_body
from ..state.service import Call

Model = TypeVar("Model", bound=BaseModel)


async def _this_call(request: Request) -> Call:
    call: Call = request.scope["call"]
    return call


ThisCall = Annotated[Call, Depends(_this_call)]


class Needs:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope

    async def __call__(self, call: ThisCall) -> None:
        call.require(self.scope)


TRANSFORM, READ, WRITE = Depends(Needs("transform")), Depends(Needs("read")), Depends(Needs("write"))


def example(value: Any) -> dict[str, Any]:
    """For `openapi_examples`, which /docs fills in."""
    return {"example": {"value": value}}


async def _name(name: Annotated[str, Path(openapi_examples=example("demo"))]) -> str:
    return check_name(name)


async def _paging(
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    cursor: Annotated[str | None, Query(description="The `next` of the page before.")] = None,
) -> Paging:
    return Paging(limit, cursor)


Name = Annotated[str, Depends(_name)]
Ref = Annotated[
    str, Path(description="`name@3`, `name@alias` or `name@latest`.", openapi_examples=example("demo@1"))
]
Paged = Annotated[Paging, Depends(_paging)]


async def read_model(call: Call, request: Request, model: type[Model]) -> Model:
    """A bounded JSON or YAML body of any content type. FastAPI's own body parameters have no size limit."""
    body = await read_body(call, request.receive, "max_spec_bytes")
    document = await call.service.compute(parse_object, body or b"{}", call.service.settings)
    try:
        return model.model_validate(document)
    except ValidationError as error:
        raise RequestValidationError(
            [{**each, "loc": ("body", *each["loc"])} for each in error.errors()]
        ) from None
