"""The pages at /ui. Templates render what is stored; the scripts in `static/` draw charts and call the API."""

from fastapi import APIRouter

from . import assets
from .pages import catalog, datasets, editor, evaluations, jobs, keys, rows, traffic, versions
from .pages.keys import refusal_page

__all__ = ["refusal_page", "router"]

router = APIRouter(include_in_schema=False)
# The catalogue comes last, since it answers for every other path under /ui.
for pages in (assets, keys, versions, rows, traffic, datasets, editor, evaluations, jobs, catalog):
    router.include_router(pages.router)
