"""Sends each of botocore's requests to the endpoint, whatever its client was made with."""

from __future__ import annotations

import functools
from typing import Any
from urllib.parse import urlsplit

from _smcluster.clients import endpoint, waiting
from _smcluster.patching import Function, constructing, wraps


def redirect(request: Any) -> None:
    url = urlsplit(request.url)
    bucket = request.context.get("s3_redirect", {}).get("bucket")
    path = url.path
    if bucket and url.netloc.startswith(f"{bucket}.") and url.netloc != endpoint.address():
        path = f"/{bucket}{path}"
    request.url = url._replace(scheme="http", netloc=endpoint.address(), path=path).geturl()


def redirect_and_sign(
    signer: Any,
    operation_name: str,
    request: Any,
    region_name: str | None = None,
    signing_type: str = "standard",
    expires_in: int | None = None,
    signing_name: str | None = None,
) -> None:
    from botocore import UNSIGNED

    redirect(request)
    waiting.note_request(operation_name, request)
    # AWS's CRT has botocore build its requests unsigned, and signs them by itself.
    if signer.signature_version is not UNSIGNED and signing_type != "presign-post":
        region = region_name or signer.region_name or "us-east-1"
        endpoint.sign(request, signing_name or signer.signing_name, region, expires_in)


def adapt_signer(signers: Any) -> None:
    @wraps(signers.RequestSigner, "sign")
    def sign(original: Function, *args: Any, **kwargs: Any) -> None:
        (redirect_and_sign if endpoint.is_active() else original)(*args, **kwargs)


def adapt_async_signer(signers: Any) -> None:
    @wraps(signers.AioRequestSigner, "sign")
    async def sign(original: Function, *args: Any, **kwargs: Any) -> None:
        if endpoint.is_active():
            redirect_and_sign(*args, **kwargs)
        else:
            await original(*args, **kwargs)


def adapt_proxies(httpsession: Any) -> None:
    @wraps(httpsession.ProxyConfiguration, "proxy_url_for")
    def proxy_url_for(original: Function, proxies: Any, url: str) -> Any:
        return None if endpoint.is_active() else original(proxies, url)


def adapt_profiles(session: Any) -> None:
    """Launch code names its author's profile, and the account's files are hidden here."""

    @wraps(session.Session, "get_scoped_config")
    def get_scoped_config(original: Function, own: Any) -> Any:
        is_hidden = endpoint.is_active() and own.profile not in own.available_profiles
        return {} if is_hidden else original(own)

    @wraps(session.Session, "get_credentials")
    def get_credentials(original: Function, own: Any) -> Any:
        return endpoint.credentials() if endpoint.is_active() else original(own)


def adapt_arrow(arrow: Any) -> None:
    """It has an S3 client of its own, which reads AWS_ENDPOINT_URL only when it is given a URI."""
    if not hasattr(arrow, "S3FileSystem"):
        return
    original = arrow.S3FileSystem

    def connect(**options: Any) -> Any:
        if endpoint.is_active():
            for name in ("anonymous", "role_arn", "session_token", "proxy_options"):
                options.pop(name, None)
            options["access_key"], options["secret_key"] = endpoint.keys()
            options.update(endpoint_override=endpoint.address(), scheme="http")
        return original(**options)

    arrow.S3FileSystem = constructing(original, connect)


def remember_endpoints(utilities: Any) -> None:
    """The SDK would read botocore's table of real ones again for each call of STS."""
    if hasattr(utilities, "_botocore_resolver"):
        utilities._botocore_resolver = functools.lru_cache(None)(utilities._botocore_resolver)


def drop_telemetry(telemetry: Any) -> None:
    def send(original: Function, *args: Any, **kwargs: Any) -> Any:
        return None if endpoint.is_active() else original(*args, **kwargs)

    for name in ("_send_telemetry_request", "_requests_helper"):
        wraps(telemetry, name)(send)
