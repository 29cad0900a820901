"""One log line an event, as JSON or as text. No line holds a row's values."""

import logging
import sys
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import orjson

from .settings import Settings

log = logging.getLogger("featurizers")
request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


def event(message: str, level: int = logging.INFO, **fields: Any) -> None:
    log.log(level, message, extra={"fields": fields})


def timestamp(seconds: float) -> str:
    """RFC 3339, in UTC."""
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        fields = {"request_id": request_id.get(), **getattr(record, "fields", {})}
        if record.exc_info and record.exc_info[0]:
            # An exception's message often quotes the data, so only its type and place are kept.
            fields["exception"] = record.exc_info[0].__name__
            fields["traceback"] = "".join(traceback.format_tb(record.exc_info[2]))
        fields = {key: value for key, value in fields.items() if value is not None}
        time, level, message = timestamp(record.created), record.levelname.lower(), record.getMessage()
        if self._as_json:
            line = {"time": time, "level": level, "message": message, "pid": record.process, **fields}
            return orjson.dumps(line, default=str).decode()
        trace = fields.pop("traceback", "")
        pairs = " ".join(f"{key}={repr(value).strip(chr(39))}" for key, value in fields.items())
        return f"{time} {level:7} {message} {pairs}\n{trace}".rstrip()


def configure_logs(settings: Settings) -> None:
    as_json = settings.log_format == "json" or (settings.log_format == "auto" and not sys.stderr.isatty())
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_json))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.raiseExceptions = False  # the log may be on the disk that is full
    log.setLevel(settings.log_level.upper())
