"""Removes what crashed uploads and failed fits left behind, and jobs that are old."""

import threading
from contextlib import suppress

from sqlalchemy import exc

from ..base.settings import Settings
from ..db.database import Database
from ..db.jobs import forget_old
from .folder import DataFolder

_EVERY_SECONDS = 60


def start_housekeeping(settings: Settings, database: Database) -> None:
    folder = DataFolder(settings, database)
    folder.find_drafts()

    def tidy() -> None:
        with suppress(exc.SQLAlchemyError, OSError):  # the next round tries again
            folder.sweep()
            with database.writing() as connection:
                forget_old(connection, settings.keep_jobs_days)
        timer = threading.Timer(_EVERY_SECONDS, tidy)
        timer.daemon = True
        timer.start()

    tidy()
