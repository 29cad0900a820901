"""Names, ids, and refs such as `wine@3`."""

import re
import secrets

from .problems import Problem

LATEST = "latest"
MAX_VERSION = 2**31 - 1

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9._-]{0,63}")
_NUMBER = re.compile(r"[0-9]{1,9}")
_ID = re.compile(r"[0-9a-f]{24}")


def new_id() -> str:
    return secrets.token_hex(12)


def is_id(text: str) -> bool:
    """Only such a text goes into a query or a file name."""
    return _ID.fullmatch(text) is not None


def check_name(name: str, what: str = "featurizer") -> str:
    if name == LATEST:
        raise Problem("invalid_name", f"`latest` is reserved. Give the {what} another name.")
    if not _NAME.fullmatch(name):
        detail = (
            f"{name[:80]!r} is not a valid {what} name. Use at most 64 letters, digits, `-`, `_` and `.`, "
            "starting with a letter."
        )
        raise Problem("invalid_name", detail)
    return name


def split_ref(ref: str) -> tuple[str, int | str | None]:
    """The name, and the version's number or alias. A bare name has neither."""
    name, at, selector = ref.partition("@")
    check_name(name)
    if not at:
        return name, None
    if _NUMBER.fullmatch(selector):
        return name, int(selector)
    if not _NAME.fullmatch(selector):
        raise Problem("invalid_name", f"After `{name}@` comes a version's number, an alias or `latest`.")
    return name, selector
