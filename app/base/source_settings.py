"""The settings that name places outside the service: its sources and its dataset store."""

import os
import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, SecretStr
from pydantic_settings import NoDecode

from featurizers.formats.sources.s3 import Bucket

_VARIABLE_PREFIX = "FEATURIZERS_SOURCE_"
_NAME = r"[A-Za-z0-9][\w.-]{0,62}"
_SOURCE = re.compile(rf"({_NAME})=((s3|postgres)(?:ql)?(?:\+\w+)?://.*)", re.ASCII | re.DOTALL)
# A URL may hold commas itself, as one with several hosts does.
_BETWEEN_SOURCES = re.compile(rf"[\s,;]+(?={_NAME}=[\w+]+://)")


class NamedSource(BaseModel, frozen=True):
    name: str
    kind: Literal["postgresql", "s3"]
    url: SecretStr


def _parse_sources(value: str | list[str]) -> list[NamedSource]:
    """No message repeats the text, which may hold a password."""
    written = [
        each
        for text in ([value] if isinstance(value, str) else value)
        for each in _BETWEEN_SOURCES.split(text.strip())
    ]
    written += [
        f"{variable.removeprefix(_VARIABLE_PREFIX).lower()}={url.strip()}"
        for variable, url in sorted(os.environ.items())
        if variable.startswith(_VARIABLE_PREFIX) and url
    ]
    sources: dict[str, NamedSource] = {}
    for text in filter(None, written):
        if (found := _SOURCE.fullmatch(text)) is None:
            raise ValueError(
                "a source is NAME=postgresql://user:password@host/name or NAME=s3://bucket/prefix"
            )
        name, url, scheme = found.groups()
        if name in sources:
            raise ValueError(f"two sources are named {name}")
        if scheme == "s3":
            Bucket(url)
        sources[name] = NamedSource(
            name=name, kind="s3" if scheme == "s3" else "postgresql", url=SecretStr(url)
        )
    return list(sources.values())


def _check_store(url: SecretStr | None) -> SecretStr | None:
    if url is not None:
        Bucket(url.get_secret_value())
    return url


Sources = Annotated[list[NamedSource], NoDecode, BeforeValidator(_parse_sources)]
StoreUrl = Annotated[SecretStr | None, AfterValidator(_check_store)]
