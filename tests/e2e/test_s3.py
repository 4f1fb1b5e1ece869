"""The endpoint's S3."""

import datetime
import hashlib
import re
import urllib.request
import zlib
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor

import pytest
from endpoint import Server, error_of

pytestmark = pytest.mark.once


def test_objects(server):
    s3, key = server.s3, "a b/ü+%&<.txt"
    put = s3.put_object(
        Bucket="bucket", Key=key, Body=b"0123456789", ContentType="text/x", Metadata={"m": "1"}
    )
    head = s3.head_object(Bucket="bucket", Key=key)
    assert put["ETag"] == head["ETag"] == f'"{hashlib.md5(b"0123456789").hexdigest()}"'
    assert (head["ContentType"], head["Metadata"]) == ("text/x", {"m": "1"})
    for asked, part in (("2-4", b"234"), ("7-", b"789"), ("-2", b"89"), ("8-99", b"89")):
        assert (
            s3.get_object(Bucket="bucket", Key=key, Range=f"bytes={asked}")["Body"].read() == part
        )
    assert "InvalidRange" in error_of(s3.get_object, Bucket="bucket", Key=key, Range="bytes=10-")
    s3.copy_object(Bucket="bucket", Key="copy", CopySource={"Bucket": "bucket", "Key": key})
    assert s3.get_object(Bucket="bucket", Key="copy")["Body"].read() == b"0123456789"
    assert "BadDigest" in error_of(
        s3.put_object, Bucket="bucket", Key="bad", Body=b"x", ChecksumCRC32="AAAAAA=="
    )
    assert "NoSuchKey" in error_of(s3.get_object, Bucket="bucket", Key="bad")
    assert "BucketNotEmpty" in error_of(s3.delete_bucket, Bucket="bucket")
    s3.delete_objects(Bucket="bucket", Delete={"Objects": [{"Key": key}, {"Key": "copy"}]})
    s3.delete_bucket(Bucket="bucket")
    assert [bucket["Name"] for bucket in s3.list_buckets()["Buckets"]] == []


def test_chunked_uploads_with_a_trailing_checksum(server):
    def put(checksum):
        body = b"3\r\nabc\r\n2\r\nde\r\n0\r\nx-amz-checksum-crc32:" + checksum + b"\r\n\r\n"
        streaming = {
            "X_Amz_Content_SHA256": "STREAMING-UNSIGNED-PAYLOAD-TRAILER",
            "X_Amz_Trailer": "x-amz-checksum-crc32",
        }
        return server.raw(server.signed("PUT", "/bucket/k", body=body, **streaming))

    assert b" 400 " in put(b"AAAAAA==")
    assert b" 200 " in put(b64encode(zlib.crc32(b"abcde").to_bytes(4, "big")))
    assert server.s3.get_object(Bucket="bucket", Key="k")["Body"].read() == b"abcde"


@pytest.mark.parametrize("operation", ["list_objects", "list_objects_v2"])
def test_listing_pages(frameworks, server, operation):
    keys = sorted(["a-b", "a.b", "a/b", "a/c/d", "a/c/e", "a0", "b/x y", "b/é+"])
    for key in keys:
        frameworks.write(f"s3/bucket/{key}")

    def listed(**options):
        pages = server.s3.get_paginator(operation).paginate(
            Bucket="bucket", PaginationConfig={"PageSize": 1}, **options
        )
        return [
            item.get("Key") or item["Prefix"]
            for page in pages
            for item in page.get("Contents", []) + page.get("CommonPrefixes", [])
        ]

    assert listed() == keys
    assert listed(Delimiter="/") == ["a-b", "a.b", "a/", "a0", "b/"]
    assert listed(Prefix="a/", Delimiter="/") == ["a/b", "a/c/"]
    assert listed(Prefix="a/c") == ["a/c/d", "a/c/e"]


def test_no_key_or_link_leads_outside(frameworks, server):
    secret = frameworks.write("private/secret", "secret")
    (frameworks.storage / "bucket/folder").symlink_to(secret.parent)
    (frameworks.storage / "bucket/file").symlink_to(secret)
    (frameworks.storage / "linked").symlink_to(secret.parent)
    for path in ("/bucket/../../private/secret", "/bucket/%2E%2E/%2E%2E/private/secret", "/../private/secret",
                 "/bucket/folder/secret", "/bucket/file", "/linked/secret", f"/bucket/{secret}", "/bucket/folder/new"):  # fmt: skip
        for method in ("GET", "PUT", "DELETE"):
            assert re.match(rb"HTTP/1.1 40[03] ", server.raw(server.signed(method, path))), (
                method,
                path,
            )
    assert "Contents" not in server.s3.list_objects_v2(Bucket="bucket")
    assert [path.read_text() for path in secret.parent.iterdir()] == ["secret"]


def test_large_copies_and_folder_markers(frameworks, server):
    data = frameworks.write("s3/bucket/large", bytes(range(251)) * 40_000).read_bytes()
    server.s3.copy({"Bucket": "bucket", "Key": "large"}, "bucket", "copy")
    assert (frameworks.storage / "bucket/copy").read_bytes() == data
    marker = server.s3.put_object(Bucket="bucket", Key="folder/")
    assert server.s3.head_object(Bucket="bucket", Key="folder/")["ETag"] == marker["ETag"]


def test_a_folder_is_a_key_only_with_its_marker(server):
    s3 = server.s3

    def keys():
        return [item["Key"] for item in s3.list_objects_v2(Bucket="bucket").get("Contents", [])]

    for key in ("marked/", "marked/a", "implicit/a"):
        s3.put_object(Bucket="bucket", Key=key)
    assert "BadDigest" in error_of(
        s3.put_object, Bucket="bucket", Key="failed/a", ChecksumCRC32="AAAAAQ=="
    )
    assert keys() == ["implicit/a", "marked/", "marked/a"]
    for key in ("implicit/", "implicit", "marked", "failed/"):
        assert error_of(s3.head_object, Bucket="bucket", Key=key).startswith("404")
    assert s3.get_object(Bucket="bucket", Key="marked/")["Body"].read() == b""
    for key in ("marked/a", "implicit/a"):
        s3.delete_object(Bucket="bucket", Key=key)
    assert keys() == ["marked/"]
    s3.put_object(Bucket="bucket", Key="marked/b")
    s3.delete_object(Bucket="bucket", Key="marked/")
    assert keys() == ["marked/b"]


def test_conditions(server):
    s3, key = server.s3, {"Bucket": "bucket", "Key": "k"}
    assert "NoSuchKey" in error_of(s3.put_object, **key, IfMatch='"none"')
    etag = s3.put_object(**key, Body=b"first", IfNoneMatch="*")["ETag"]
    past, future = (datetime.datetime(year, 1, 1) for year in (2000, 2200))
    upload = key | {"UploadId": s3.create_multipart_upload(**key)["UploadId"]}
    parts = {"Parts": [{"PartNumber": 1, "ETag": s3.upload_part(**upload, PartNumber=1)["ETag"]}]}
    copy = {"Bucket": "bucket", "Key": "copy", "CopySource": key}
    for call, arguments in (
        (s3.put_object, key | {"IfMatch": '"other"'}),
        (s3.put_object, key | {"IfNoneMatch": "*"}),
        (s3.delete_object, key | {"IfMatch": '"other"'}),
        (s3.complete_multipart_upload, upload | {"MultipartUpload": parts, "IfMatch": '"other"'}),
        (s3.get_object, key | {"IfUnmodifiedSince": past}),
        (s3.copy_object, copy | {"CopySourceIfMatch": '"other"'}),
        (s3.copy_object, copy | {"CopySourceIfNoneMatch": etag}),
    ):
        assert error_of(call, **arguments).startswith("PreconditionFailed"), arguments
    assert error_of(s3.get_object, **key, IfNoneMatch=etag).startswith("304")
    assert error_of(s3.head_object, **key, IfModifiedSince=future).startswith("304")
    assert s3.get_object(**key, IfMatch=etag, IfUnmodifiedSince=past)["Body"].read() == b"first"
    with ThreadPoolExecutor(8) as pool:
        rivals = [
            pool.submit(s3.put_object, **key, Body=bytes([n]) * 10**6, IfMatch=etag)
            for n in range(8)
        ]
    assert sum(rival.exception() is None for rival in rivals) == 1


def test_content_headers(server):
    key = {"Bucket": "bucket", "Key": "k"}
    given = {"CacheControl": "no-cache", "ContentDisposition": "inline", "ContentEncoding": "gzip", "ContentLanguage": "de"}  # fmt: skip
    server.s3.put_object(**key, **given)
    assert given.items() <= server.s3.head_object(**key).items()
    assert server.s3.get_object(**key, ResponseContentType="a/b")["ContentType"] == "a/b"
    assert "control character" in error_of(
        server.s3.get_object, **key, ResponseContentType="a\r\nX: y"
    )


def test_presigned_urls(server):
    import botocore.config

    server.config = botocore.config.Config(signature_version="s3v4")

    def url(operation, seconds=60):
        key = {"Bucket": "bucket", "Key": "a b+c"}
        return server.client("s3").generate_presigned_url(operation, key, ExpiresIn=seconds)

    urllib.request.urlopen(urllib.request.Request(url("put_object"), b"data", method="PUT"))
    assert urllib.request.urlopen(url("get_object")).read() == b"data"
    for bad in (
        url("get_object", -5),
        url("put_object"),
        url("get_object").replace("Expires=60", "Expires=99"),
    ):
        with pytest.raises(urllib.error.HTTPError, match="403"):
            urllib.request.urlopen(bad)


def test_a_bucket_exists_from_its_first_use_until_it_is_deleted(server):
    server.s3.head_bucket(Bucket="teams-data")
    server.s3.put_object(Bucket="teams-models", Key="k")
    server.s3.delete_bucket(Bucket="teams-data")
    assert error_of(server.s3.head_bucket, Bucket="teams-data").startswith("404")
    assert [each["Name"] for each in server.s3.list_buckets()["Buckets"]] == [
        "bucket",
        "teams-models",
    ]


def test_abandoned_uploads_go_with_their_server(frameworks, server):
    def parts():
        return len(list((frameworks.folder / "smcluster-runs").rglob("1.etag")))

    def abandon(server):
        upload = {"Bucket": "bucket", "Key": "k"}
        upload["UploadId"] = server.s3.create_multipart_upload(**upload)["UploadId"]
        server.s3.upload_part(**upload, PartNumber=1, Body=b"abc")
        assert [part["Size"] for part in server.s3.list_parts(**upload)["Parts"]] == [3]
        assert len(server.s3.list_multipart_uploads(Bucket="bucket")["Uploads"]) == 1

    abandon(server)
    second = Server(frameworks)
    abandon(second)
    assert parts() == 2
    second.running.process.terminate()
    server.running.process.kill()
    second.running.finish(143), server.running.finish(-9)
    assert parts() == 1
    Server(frameworks)
    assert parts() == 0
