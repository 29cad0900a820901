"""The path prefix of a service behind a proxy."""

import re

# A request may come with the prefix or without it, so the prefix must not look like the start of a route.
_ROUTES = ("v1", "v2", "ui", "docs", "openapi.json", "metrics", "healthz", "readyz")


def path_prefix(written: str) -> str:
    """With a slash before it and none after it, or empty."""
    if not (path := written.strip("/")):
        return ""
    if not all(re.fullmatch(r"[\w~-][\w.~-]*", part, re.ASCII) for part in path.split("/")):
        raise ValueError("give a path of letters, digits, `-`, `_` and `.`, such as /features")
    if (first := path.partition("/")[0]) in _ROUTES:
        raise ValueError(
            f"/{first} is one of the service's own routes, so begin the prefix with another word"
        )
    return f"/{path}"
