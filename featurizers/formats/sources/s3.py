"""Objects in S3, or in a store that speaks its protocol. boto3 does the paging, retries and multipart transfers."""

import re
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote

from ...core.limits import Limits
from ...errors import FeaturizerError, InvalidSpec, UnsupportedFormat

_URL = re.compile(
    r"s3://(?:(?P<user>[^:/@]+):(?P<secret>[^@]*)@)?(?P<bucket>[\w.-]+)(?:/(?P<key>[^?]*))?(?:\?(?P<query>.*))?",
    re.IGNORECASE | re.ASCII,
)
_QUERY_KEYS = ("endpoint_override", "scheme", "region")  # as pyarrow names them
_FILES_AT_ONCE = _PARTS_AT_ONCE = 4
_PARQUET_SUFFIXES = (".parquet", ".pq", ".parq")


class Listed(NamedTuple):
    size: int
    etag: str


class Bucket:
    """The bucket of an s3:// URL, whose path is `key`. Messages call it `label`, and never hold a credential."""

    def __init__(self, url: str, label: str | None = None) -> None:
        found = _URL.fullmatch(url)
        if found is None:
            raise InvalidSpec("An S3 address is s3://bucket/path.")
        self._url, self._query = found, dict(parse_qsl(found["query"] or ""))
        if self._query.keys() - set(_QUERY_KEYS) or (found["query"] and not self._query):
            raise InvalidSpec(f"After its `?`, an S3 address takes only {', '.join(_QUERY_KEYS)}.")
        self.name, self.key = found["bucket"], found["key"] or ""
        self.label = label or f"The bucket {self.name!r}"

    @property
    def prefix(self) -> str:
        """`key` as a folder."""
        return self.key.rstrip("/") + "/" if self.key.strip("/") else ""

    @cached_property
    def client(self) -> Any:
        """What the URL leaves out comes from AWS's variables and files, such as AWS_ENDPOINT_URL."""
        from boto3 import Session
        from botocore.config import Config

        endpoint = self._query.get("endpoint_override")
        if endpoint and "://" not in endpoint:
            endpoint = f"{self._query.get('scheme', 'https')}://{endpoint}"
        user, secret = (each and unquote(each) for each in self._url.group("user", "secret"))
        config = Config(
            connect_timeout=5,
            read_timeout=20,
            retries={"mode": "standard", "total_max_attempts": 3},
            max_pool_connections=_FILES_AT_ONCE * _PARTS_AT_ONCE,
        )
        session = Session(user, secret, region_name=self._query.get("region"))
        try:
            return session.client("s3", endpoint_url=endpoint, config=config)
        except ValueError:
            raise InvalidSpec(f"{self.label} has an endpoint or a region that is not valid.") from None

    @contextmanager
    def calling(self) -> Iterator[Any]:
        """The client, with its errors in our words."""
        try:
            from boto3.exceptions import Boto3Error
            from botocore.exceptions import BotoCoreError, ClientError
            from s3transfer.exceptions import S3DownloadFailedError
        except ImportError:
            raise UnsupportedFormat("S3 needs its client: pip install 'featurizers[s3]'.") from None
        try:
            yield self.client
        except S3DownloadFailedError:  # a part came from another version of the object
            raise self._changed() from None
        except (ClientError, BotoCoreError, Boto3Error) as error:
            raise self._explained(error) from None

    def objects(self, prefix: str) -> dict[str, Listed]:
        """By key, without the prefix."""
        with self.calling() as client:
            pages = client.get_paginator("list_objects_v2").paginate(Bucket=self.name, Prefix=prefix)
            return {
                each["Key"].removeprefix(prefix): Listed(each["Size"], each["ETag"])
                for page in pages
                for each in page.get("Contents", ())
                if not each["Key"].endswith("/")
            }

    def download(self, files: Mapping[str, Path], received: Callable[[int], None] | None = None) -> None:
        def download_one(key: str) -> None:
            files[key].parent.mkdir(parents=True, exist_ok=True)
            client.download_file(self.name, key, str(files[key]), Callback=received, Config=_transfers())

        with self.calling() as client, ThreadPoolExecutor(_FILES_AT_ONCE) as pool:
            list(pool.map(download_one, files))

    def upload(self, files: Mapping[str, Path]) -> None:
        """Parts grow with the file, so that it stays within S3's 10,000."""

        def upload_one(key: str) -> None:
            client.upload_file(str(files[key]), self.name, key, Config=_transfers())

        with self.calling() as client, ThreadPoolExecutor(_FILES_AT_ONCE) as pool:
            list(pool.map(upload_one, files))

    def download_table(
        self, key: str, target: Path, limits: Limits, progress: Callable[[float], None] | None = None
    ) -> None:
        """Copy one object, or the Parquet files of a folder, as they all were at one moment."""
        listed = self._table_objects(key)
        total, done = sum(each.size for each in listed.values()), 0
        limits.check("max_upload_bytes", total, "The data at that path", "Name a part of it.")

        def received(count: int) -> None:
            nonlocal done
            done += count
            if progress is not None:
                progress(min(done / max(total, 1), 1.0))

        files = {name: target.joinpath(*name.removeprefix(key).split("/")) for name in listed}
        try:
            self.download(files, received)
            unchanged = self._table_objects(key) == listed
        except FeaturizerError as error:
            if error.code != "path_not_found":
                raise
            unchanged = False
        if not unchanged:
            raise self._changed()

    def _table_objects(self, key: str) -> dict[str, Listed]:
        if key and not key.endswith("/"):
            try:
                with self.calling() as client:
                    head = client.head_object(Bucket=self.name, Key=key)
                return {key: Listed(head["ContentLength"], head["ETag"])}
            except FeaturizerError as error:
                if error.code != "path_not_found":
                    raise
        prefix = key and key.rstrip("/") + "/"
        listed = self.objects(prefix)
        if not listed:
            raise self._not_found()
        if any("_delta_log" in name.split("/") or name.endswith(".metadata.json") for name in listed):
            raise UnsupportedFormat(
                "The folder holds a Delta or Iceberg table, whose files include rows that were deleted. "
                "Export it as plain Parquet."
            )
        if not (parts := {prefix + name: each for name, each in listed.items() if _is_parquet_part(name)}):
            detail = (
                f"The folder holds no .parquet files. Name one file, such as {min(listed)[:200]!r} in it."
            )
            raise FeaturizerError(detail, code="path_not_found")
        return parts

    def _explained(self, error: Exception) -> FeaturizerError:
        # boto3 wraps the error of an upload. Its messages can quote the access key, so only codes are kept.
        reply = getattr(error, "response", None) or getattr(error.__context__, "response", None) or {}
        code = reply.get("Error", {}).get("Code") or type(error).__name__
        status = reply.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        if code in ("404", "NoSuchKey"):
            return self._not_found()
        if "Credential" in code:
            reason = "needs credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or use a role"
        elif code == "NoSuchBucket":
            reason = "cannot be used: the bucket does not exist. Check its name and the endpoint"
        elif (300 <= status < 500 and status not in (408, 429)) or code == "ProfileNotFound":
            reason = f"refused the request ({code}). Check the credentials, their permissions and the region"
        else:
            detail = f"{self.label} cannot be reached, or broke off ({code}). Try again."
            return FeaturizerError(detail, code="source_unavailable")
        return FeaturizerError(f"{self.label} {reason}.", code="source_refused")

    def _not_found(self) -> FeaturizerError:
        return FeaturizerError(f"{self.label} has no file or folder at that path.", code="path_not_found")

    def _changed(self) -> FeaturizerError:
        detail = f"{self.label} changed at that path while it was read. Try again when its writer is done."
        return FeaturizerError(detail, code="source_changed")


def _transfers() -> Any:
    from boto3.s3.transfer import TransferConfig

    return TransferConfig(max_concurrency=_PARTS_AT_ONCE, num_download_attempts=3, max_io_queue=16)


def _is_parquet_part(name: str) -> bool:
    """As in a local folder. This also leaves out a key with `..`, which would be written outside the copy."""
    hidden = any(part.startswith((".", "_")) for part in name.split("/"))
    return PurePosixPath(name).suffix in _PARQUET_SUFFIXES and not hidden
