"""Where the endpoint is, and how to sign a request for it."""

from __future__ import annotations

import os
from typing import Any
from urllib.parse import urlsplit


def is_active() -> bool:
    return "SMCLUSTER_ENDPOINT" in os.environ


def address() -> str:
    return os.environ["SMCLUSTER_ENDPOINT"].rpartition("@")[2]


def keys() -> tuple[str | None, str | None]:
    url = urlsplit(os.environ["SMCLUSTER_ENDPOINT"])
    return url.username, url.password


def credentials() -> Any:
    from botocore.credentials import Credentials

    return Credentials(*keys())


def sign(request: Any, service: str, region: str, valid_for: int | None = None) -> None:
    """With `valid_for` seconds, the signature goes into the URL."""
    from botocore import auth

    if valid_for is None:
        kind = auth.S3SigV4Auth if service == "s3" else auth.SigV4Auth
        kind(credentials(), service, region).add_auth(request)
    else:
        kind = auth.S3SigV4QueryAuth if service == "s3" else auth.SigV4QueryAuth
        kind(credentials(), service, region, valid_for).add_auth(request)
