"""The service's settings. Each is a flag and a FEATURIZERS_ variable."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from featurizers.core.limits import MIB, Limits

from .prefix import path_prefix
from .source_settings import Sources, StoreUrl

DEFAULT_PORT = 8000
POSTGRES_VERSION_BYTES = 500 * MIB  # it sends bytes as hexadecimal text, and no value over 1 GiB


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(env_prefix="FEATURIZERS_", env_ignore_empty=True)

    data_dir: Path = Field(default=Path("data"), description="The folder of datasets, and of SQLite's file.")
    database_url: SecretStr | None = Field(
        default=None, description="postgresql://user:password@host/name. Left out: SQLite in the data folder."
    )
    database_wait_seconds: float = Field(
        default=10, ge=0, description="How long to wait at start for the database to answer."
    )
    database_timeout_seconds: float = Field(
        default=8, ge=1, le=3600, description="How long PostgreSQL may be silent before a call gets 503."
    )
    dataset_store: StoreUrl = Field(
        default=None, description="s3://bucket/prefix to keep datasets in. Left out: the data folder."
    )
    dataset_cache_bytes: int = Field(
        default=20 << 30, ge=0, description="Disk for copies of the datasets in the dataset store."
    )
    source: Sources = Field(
        default=[],
        description="NAME=postgresql://... or NAME=s3://bucket/prefix to take datasets from. Repeat it.",
    )

    host: str = Field(default="127.0.0.1", description="The address to listen on.")
    port: int = Field(default=DEFAULT_PORT, ge=0, le=65535, description="The port to listen on.")
    workers: int = Field(default=1, ge=1, description="Serving processes.")
    no_fit_worker: bool = Field(default=False, description="Leave jobs to `featurizers worker` processes.")
    cache_bytes: int = Field(
        default=1024 * MIB, ge=1, description="Memory for loaded versions, in each serving process."
    )
    shutdown_seconds: float = Field(
        default=25, ge=0, description="How long requests and jobs get to finish after SIGTERM and the drain."
    )
    drain_seconds: float | None = Field(
        default=None, ge=0, description="How long to serve on after SIGTERM. Left out: 5, or 0 on loopback."
    )
    keep_alive_seconds: float = Field(default=75, gt=0, description="How long an idle connection stays open.")
    stall_seconds: float = Field(default=60, gt=0, description="How long a client may stall in a request.")
    root_path: Annotated[str, AfterValidator(path_prefix)] = Field(
        default="", description="The path under which a proxy offers the service, such as /features."
    )
    max_inflight_bytes: int = Field(
        default=1024 * MIB, ge=1, description="Memory for requests and replies, in each serving process."
    )

    api_key: SecretStr | None = Field(default=None, description="A key with the write scope.")
    no_auth: bool = Field(default=False, description="Listen beyond loopback even though no key exists.")
    allowed_host: Annotated[list[str], NoDecode] = Field(
        default=[], description="A host name that a keyless service answers to. Repeat it, or use commas."
    )

    concurrent_jobs: int = Field(default=1, ge=1, description="Jobs that one worker runs at a time.")
    short_fit_seconds: float = Field(
        default=10,
        ge=0,
        description="How long a small fit may keep a busy worker's spare place. 0: no such place.",
    )
    job_lease_seconds: float = Field(
        default=30, gt=0, description="A job whose worker is silent for this long goes to another."
    )
    max_job_seconds: float = Field(default=6 * 3600, gt=0, description="The time limit of one job.")
    max_job_memory_bytes: int | None = Field(
        default=None, ge=1, description="The resident memory at which a job is stopped."
    )
    max_queued_jobs: int = Field(default=1000, ge=1, description="Jobs waiting for a worker.")
    max_spec_bytes: int = Field(
        default=16 * MIB, ge=1, description="A spec, or the form fields beside an uploaded file."
    )
    keep_jobs_days: float = Field(
        default=30, ge=1, description="How long finished jobs and idempotency keys are kept."
    )
    no_watch_traffic: bool = Field(default=False, description="Do not count served rows for drift.")
    keep_traffic_days: float = Field(
        default=14, gt=0, le=3650, description="How long the counts of served rows are kept."
    )
    dask_scheduler: str | None = Field(
        default=None, description="The address of a trusted Dask scheduler to fit on."
    )

    log_level: Literal["debug", "info", "warning", "error"] = Field(
        default="info", description="At debug, successful transforms and probes are logged too."
    )
    log_format: Literal["auto", "json", "text"] = Field(
        default="auto", description="With auto: text on a terminal, JSON lines elsewhere."
    )

    @field_validator("allowed_host", mode="before")
    @classmethod
    def _split_hosts(cls, value: str | list[str]) -> list[str]:
        joined = value if isinstance(value, str) else ",".join(value)
        return [host.strip().lower() for host in joined.split(",") if host.strip()]

    @field_validator("api_key")
    @classmethod
    def _not_blank(cls, key: SecretStr | None) -> SecretStr | None:
        if key is not None and not key.get_secret_value().strip():
            raise ValueError("the key is blank")
        return key

    @field_validator("port", mode="before")
    @classmethod
    def _not_a_service_link(cls, value: Any) -> Any:
        """Kubernetes sets FEATURIZERS_PORT=tcp://... in every pod beside a Service named featurizers."""
        return DEFAULT_PORT if str(value).startswith("tcp://") else value

    @model_validator(mode="after")
    def _only_versions_that_postgres_gives_back(self) -> Self:
        if self.database_url is not None and self.database_url.get_secret_value().startswith("postgres"):
            self.max_version_bytes = min(self.max_version_bytes, POSTGRES_VERSION_BYTES)
        return self

    @property
    def limits(self) -> Limits:
        """The limits alone, to hand to code that may be sent to a cluster: the settings hold secrets."""
        return Limits(**{name: getattr(self, name) for name in Limits.model_fields})
