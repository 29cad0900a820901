"""Every way in which a request or a job can fail, as an RFC 9457 problem."""

import errno
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from sqlalchemy import exc

from featurizers.errors import Fault, FeaturizerError, TooLarge, UnreadableInput, UnsupportedFormat
from featurizers.formats.rows.reader import DatasetReference

from .logs import log

# The service's own codes. The library's get their status from their class, and are mostly 422.
STATUS_OF_CODE = {
    "unreadable_input": 400,
    "unauthenticated": 401,
    "insufficient_scope": 403,
    "forbidden_host": 403,
    "forbidden_origin": 403,
    "not_found": 404,
    "featurizer_not_found": 404,
    "version_not_found": 404,
    "alias_not_found": 404,
    "tag_not_found": 404,
    "dataset_not_found": 404,
    "source_not_found": 404,
    "table_not_found": 404,
    "path_not_found": 404,
    "job_not_found": 404,
    "evaluation_not_found": 404,
    "method_not_allowed": 405,
    "not_acceptable": 406,
    "request_timeout": 408,
    "alias_conflict": 409,
    "nothing_to_roll_back": 409,
    "missing_tags": 409,
    "tag_in_use": 409,
    "version_in_use": 409,
    "dataset_in_use": 409,
    "source_changed": 409,
    "fingerprint_mismatch": 409,
    "request_in_flight": 409,
    "job_cancelled": 409,
    "job_finished": 409,
    "damaged_version": 409,
    "version_deleted": 410,
    "dataset_gone": 410,
    "unsupported_format": 415,
    "invalid_request": 422,
    "invalid_name": 422,
    "version_required": 422,
    "idempotency_mismatch": 422,
    "null_feature": 422,
    "out_of_memory": 422,
    "job_timeout": 422,
    "queue_full": 429,
    "internal_error": 500,
    "source_refused": 502,
    "source_unavailable": 503,
    "database_unavailable": 503,
    "storage_unavailable": 503,
    "cluster_unavailable": 503,
    "worker_lost": 503,
    "shutting_down": 503,
    "overloaded": 503,
    "storage_full": 507,
}
_STATUS_OF_CLASS = {UnreadableInput: 400, TooLarge: 413, UnsupportedFormat: 415}
_POSTGRES_DISK_FULL = "53100"
POSTGRES_READ_ONLY = "25006"


class CannotStart(Exception):
    """A command cannot do its work. The message is for the operator."""


class Problem(Exception):
    """A refusal. `detail` says what to change."""

    def __init__(
        self,
        code: str,
        detail: str,
        *,
        errors: Sequence[Fault] = (),
        status: int | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(detail)
        self.code, self.detail, self.errors = code, detail, list(errors)
        self.status = status or STATUS_OF_CODE[code]
        self.headers = dict(headers or {})

    def document(self) -> dict[str, Any]:
        return {
            "type": "about:blank",
            "title": HTTPStatus(self.status).phrase,
            "status": self.status,
            "code": self.code,
            "detail": _encodable(self.detail),
            "errors": [{key: _encodable(value) for key, value in fault.items()} for fault in self.errors],
        }

    @classmethod
    def of_document(cls, document: Mapping[str, Any]) -> "Problem":
        return cls(document["code"], document["detail"], errors=document["errors"], status=document["status"])


def database_unavailable() -> Problem:
    detail = "The database cannot be reached. Loaded versions still transform; try this call again shortly."
    return Problem("database_unavailable", detail)


def as_problem(error: BaseException) -> Problem:
    """What to tell the client. An error that nobody foresaw is logged here."""
    if isinstance(error, Problem):
        return error
    if isinstance(error, FeaturizerError):
        by_class = (each for cls, each in _STATUS_OF_CLASS.items() if isinstance(error, cls))
        status = next(by_class, STATUS_OF_CODE.get(error.code, 422))
        return Problem(error.code, error.detail, errors=error.errors, status=status)
    if isinstance(error, DatasetReference):
        return Problem("invalid_request", "Send the rows themselves here, not the id of a dataset.")
    if isinstance(error, MemoryError):
        return Problem("out_of_memory", "There is not enough memory for this. Use fewer rows or features.")
    if _is_disk_full(error):
        detail = "The disk is full, and nothing was stored. Delete datasets or add space, then try again."
        return Problem("storage_full", detail)
    if isinstance(error, exc.DBAPIError) and getattr(error.orig, "sqlstate", None) == POSTGRES_READ_ONLY:
        detail = "The database is read-only, so nothing was changed. Try again once it takes writes."
        return Problem("database_unavailable", detail)
    if is_database_away(error):
        return database_unavailable()
    log.error("unexpected error", exc_info=error)
    if isinstance(error, OSError) and error.errno is not None:
        detail = f"The data folder cannot be used ({errno.errorcode.get(error.errno)}). Check its volume."
        return Problem("storage_unavailable", detail)
    return Problem("internal_error", "The service failed. Its log has the cause, under this request's id.")


def is_database_away(error: BaseException) -> bool:
    if _is_disk_full(error):
        return False
    dropped = isinstance(error, exc.DBAPIError) and error.connection_invalidated
    return dropped or isinstance(error, exc.OperationalError | exc.InterfaceError | exc.TimeoutError)


def _is_disk_full(error: BaseException) -> bool:
    if isinstance(error, exc.DBAPIError):
        cause = error.orig
        return getattr(cause, "sqlstate", None) == _POSTGRES_DISK_FULL or "disk is full" in str(cause)
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def _encodable(value: Any) -> Any:
    """Messages quote the input, which may hold half of a surrogate pair."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else value
