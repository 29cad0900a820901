"""The pages at /ui. Templates render what is stored; the scripts in `static/` draw charts and call the API."""

from fastapi import APIRouter

from . import assets, catalog_pages, dataset_pages, evaluation_pages, version_pages

router = APIRouter(include_in_schema=False)
# The catalogue comes last, since it answers for every other path under /ui.
for pages in (assets, version_pages, dataset_pages, evaluation_pages, catalog_pages):
    router.include_router(pages.router)
