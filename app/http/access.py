"""Who may call: keys, and the guards of a service that has none."""

import binascii
from base64 import b64decode
from functools import lru_cache
from ipaddress import ip_address

from ..base.problems import Problem
from ..db.keys import Caller, digest_of

ANYONE = Caller(None, "write")


def admit(
    headers: dict[bytes, bytes], callers: dict[str, Caller | None], allowed_hosts: tuple[str, ...]
) -> Caller:
    if not callers:
        _check_host(headers.get(b"host", b"localhost"), allowed_hosts)
        _check_origin(headers, allowed_hosts)
        return ANYONE
    scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
    scheme = scheme.lower()
    if scheme == b"basic":
        # A browser sends these credentials by itself, also for another site's form.
        _check_origin(headers, allowed_hosts)
        key = _password(key)
    caller = callers.get(digest_of(key.strip())) if scheme in (b"bearer", b"basic") else None
    if caller is None:
        # The Basic challenge makes a browser ask for the key, as the password, for /ui and /docs.
        challenge = "Basic" if headers.get(b"user-agent", b"").startswith(b"Mozilla/") else "Bearer"
        detail = "The key is unknown or revoked." if key else "This service needs a key."
        raise Problem(
            "unauthenticated",
            f"{detail} Send `Authorization: Bearer KEY`; `featurizers keys create` makes one.",
            headers={"www-authenticate": f'{challenge} realm="featurizers"'},
        )
    return caller


def _password(credentials: bytes) -> bytes:
    try:
        user, _, password = b64decode(credentials).partition(b":")
    except binascii.Error:
        return b""
    return password or user


def _check_origin(headers: dict[bytes, bytes], allowed_hosts: tuple[str, ...]) -> None:
    if (origin := headers.get(b"origin")) is None:
        return
    page = origin.partition(b"://")[2].lower()
    if page == headers.get(b"host", b"?").lower():
        return
    # A proxy may have replaced `Host`. Over HTTPS and on localhost the browser itself says whose page calls, and no
    # script can set that header. Elsewhere only the operator can name the address: X-Forwarded-Host can be forged.
    site = headers.get(b"sec-fetch-site")
    if site == b"same-origin" or (site is None and page.decode("latin-1") in allowed_hosts):
        return
    detail = (
        "A page from another origin may not call this service without a Bearer key. If this is its own page behind "
        "a proxy, pass the Host header on, or give the page's host and port as --allowed-host."
    )
    raise Problem("forbidden_origin", detail)


@lru_cache(maxsize=64)
def _check_host(header: bytes, allowed: tuple[str, ...]) -> None:
    """A name that its owner points at 127.0.0.1 would make another site's page look like one of ours."""
    text = header.decode("latin-1").lower()
    host = text[1:].partition("]")[0] if text.startswith("[") else text.partition(":")[0]
    if host == "localhost" or host in allowed or text in allowed:
        return
    try:
        ip_address(host)
    except ValueError:
        detail = (
            f"A service without keys does not answer to the host {host[:100]!r}. Create a key, or start it with "
            "--allowed-host (FEATURIZERS_ALLOWED_HOST) for that name."
        )
        raise Problem("forbidden_host", detail) from None
