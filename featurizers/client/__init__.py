"""A client of the service, blocking or asynchronous. Both have the same methods."""

from .errors import ServiceError, ServiceUnreachable
from .remote import AsyncRemoteFeaturizer, RemoteFeaturizer
from .service import AsyncClient, Client

__all__ = [
    "AsyncClient",
    "AsyncRemoteFeaturizer",
    "Client",
    "RemoteFeaturizer",
    "ServiceError",
    "ServiceUnreachable",
]
