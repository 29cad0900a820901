"""Fits and evaluations that wait, run or have ended."""

from starlette.responses import Response

from ...api import ThisCall
from ...db import jobs
from ...db.paging import Paging
from ...state.catalog import until_everywhere
from ..listing import A_PAGE
from ..rendering import ThisViewer, page_router

router = page_router()


@router.get("/jobs")
async def job_list(
    call: ThisCall, viewer: ThisViewer, status: str = "", cursor: str | None = None
) -> Response:
    chosen = status if status in jobs.STATUSES else None
    listed = await call.service.database.read(jobs.list_jobs, Paging(A_PAGE, cursor), chosen)
    await until_everywhere()  # so that the link to a new version works on every replica
    return viewer.render(
        "jobs.html", listed=listed, status=chosen, statuses=jobs.STATUSES, active=jobs.ACTIVE
    )
