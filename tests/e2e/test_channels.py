"""Input data, in every mode."""

import gzip
import json
import struct

import pytest
from harness import s3_channel, snapshot

SHARDED = {"S3DataDistributionType": "ShardedByS3Key"}
LIST = """
    data = Path("/opt/ml/input/data")
    files = [p for p in data.glob("*/**/*") if p.is_file()]
    assert not any(p.is_symlink() for p in files)
    report({str(p.relative_to(data)): p.read_text()[:8] for p in files})
"""
# Small files are copied and large ones are overlaid, so both ways need every test.
sizes = pytest.mark.parametrize("size", [1, 300_000])


def store(cluster, size, *keys):
    for key in keys:
        cluster.write(f"s3/b/{key}", key[-1] * size)


def run_with(cluster, script, *channels, hosts=1, code=0, **fields):
    cluster.script(script)
    return cluster.run(cluster.job(hosts, InputDataConfig=channels, **fields), code=code)


@sizes
def test_an_s3_prefix_is_text(cluster, size):
    store(
        cluster,
        size,
        "train/a",
        "train/sub/b",
        "train2/c",
        "train.csv",
        "other/d",
        "part-1",
        "part-2",
    )
    uris = {
        "open": "s3://b/train",
        "closed": "s3://b/train/",
        "one": "s3://b/other/d",
        "stem": "s3://b/part",
    }
    result = run_with(cluster, LIST, *[s3_channel(name, uri) for name, uri in uris.items()])
    assert set(result.reports["algo-1"]) == {
        *["open/a", "open/sub/b", "open/train2/c", "open/train.csv"],
        *["closed/a", "closed/sub/b", "one/d", "stem/part-1", "stem/part-2"],
    }


def test_paths_and_file_uris_are_channels(cluster):
    store(cluster, 1, "train/a", "train2/b")
    folder = cluster.storage / "b/train"
    flags = ["--channel", "path=s3/b/train", "--channel", f"uri=file://{folder}"]
    assert cluster.run(cluster.script(LIST), *flags).reports["algo-1"] == {
        "path/a": "a",
        "uri/a": "a",
    }


@sizes
def test_five_files_over_three_hosts(cluster, size):
    store(cluster, size, "d/0", "d/1", "d/x/2", "d/x/3", "d/y/4")
    result = run_with(cluster, LIST, s3_channel("c", "s3://b/d", source=SHARDED), hosts=3)
    shares = {"algo-1": ["0", "x/3"], "algo-2": ["1", "y/4"], "algo-3": ["x/2"]}
    for name, keys in shares.items():
        assert result.reports[name] == {f"c/{key}": (key[-1] * size)[:8] for key in keys}
        assert result.hosts[name]["channels"]["c"]["keys"] == keys
    assert not result.findings("empty-shard")


def test_one_file_over_two_hosts(cluster):
    store(cluster, 1, "d/0")
    result = run_with(cluster, LIST, s3_channel("c", "s3://b/d", source=SHARDED), hosts=2)
    assert result.reports == {"algo-1": {"c/0": "0"}, "algo-2": {}}
    assert result.findings("empty-shard")[0]["hosts"] == ["algo-2"]


def test_many_small_files_are_dealt_exactly_once(cluster):
    keys = [f"d/{i % 7}/{i}" for i in range(600)]
    store(cluster, 1, *keys)
    channel = s3_channel("d", "s3://b/d", source=SHARDED, ShuffleConfig={"Seed": 1})
    shares = run_with(cluster, LIST, channel, hosts=4).reports.values()
    assert sorted(key for share in shares for key in share) == sorted(keys)
    assert [len(share) for share in shares] == [150] * 4


@sizes
def test_a_job_that_wrecks_its_input_changes_no_original(cluster, size):
    store(cluster, size, "d/a", "d/b", "d/sub/c", "d/e", "elsewhere/f")
    (cluster.storage / "b/d/link").symlink_to(cluster.storage / "b/elsewhere/f")
    (cluster.storage / "b/d/folder").symlink_to("../elsewhere")
    script = """
        import shutil
        os.chdir("/opt/ml/input/data/c")
        if HOST == "algo-1":
            for name in ("a", "link", "folder/f", "new", "/opt/ml/code/train.py"):
                open(name, "a").write("changed")
            os.remove("b"), os.chmod("e", 0), shutil.rmtree("sub"), os.mkdir("sub")
        meet()
        report([sorted(os.listdir()), os.listdir("sub"), Path("link").read_text().endswith("changed")])
    """
    source = cluster.script(script).parent
    before = snapshot(cluster.storage) | snapshot(source)
    result = run_with(cluster, script, s3_channel("c", "s3://b/d"), hosts=2)
    assert result.reports == {
        "algo-1": [["a", "e", "folder", "link", "new", "sub"], [], True],
        "algo-2": [["a", "b", "e", "folder", "link", "sub"], ["c"], False],
    }
    assert snapshot(cluster.storage) | snapshot(source) == before
    assert not list((result.out / "hosts/algo-1/input/data").iterdir())


@sizes
def test_a_manifest_picks_objects(cluster, size):
    store(cluster, size, "d/a", "d/b", "d/sub/c")
    cluster.write("s3/b/m.json", json.dumps([{"prefix": "s3://b/d/"}, "a", "sub/c"]))
    channel = s3_channel("c", "s3://b/m.json", "ManifestFile")
    assert set(run_with(cluster, LIST, channel).reports["algo-1"]) == {"c/a", "c/sub/c"}
    (cluster.storage / "b/d/a").unlink()
    assert "s3://b/d/a" in run_with(cluster, LIST, channel, code=2).stderr


WRITES = """
    os.chdir("/opt/ml/input/data/c")
    errors = []
    for change in (lambda: open("a", "w"), lambda: open("/opt/ml/input/data/c/new", "w"),
                   lambda: os.remove("a"), lambda: os.mkdir("x")):
        try:
            change()
        except OSError as error:
            errors.append(error.strerror)
    report([Path("a").read_text()[0], errors])
"""
READ_ONLY = {"algo-1": ["a", ["Read-only file system"] * 4]}


@sizes
def test_fast_file_is_read_only(cluster, size):
    store(cluster, size, "d/a")
    assert (
        run_with(cluster, WRITES, s3_channel("c", "s3://b/d", InputMode="FastFile")).reports
        == READ_ONLY
    )


def file_system(mode):
    source = {"FileSystemId": "fs-0123abcd", "FileSystemType": "EFS", "DirectoryPath": "/data"}
    return {
        "ChannelName": "c",
        "DataSource": {"FileSystemDataSource": source | {"FileSystemAccessMode": mode}},
    }


def test_file_systems_are_shared_or_read_only(cluster):
    folder = cluster.write("s3/fs-0123abcd/data/a", "a").parent
    assert run_with(cluster, WRITES, file_system("ro")).reports == READ_ONLY
    script = "Path('/opt/ml/input/data/c', HOST).touch(); meet(); report(sorted(os.listdir('/opt/ml/input/data/c')))"
    everything = ["a", "algo-1", "algo-2"]
    assert run_with(cluster, script, file_system("rw"), hosts=2).reports["algo-2"] == everything
    assert sorted(path.name for path in folder.iterdir()) == everything


def test_channels_for_some_groups(cluster):
    store(cluster, 1, "d/0", "d/1", "e/2")
    groups = [
        {"InstanceGroupName": name, "InstanceType": "ml.c5.xlarge", "InstanceCount": count}
        for name, count in (("first", 1), ("second", 2))
    ]
    channels = [
        s3_channel("e", "s3://b/e", source={"InstanceGroupNames": ["first"]}),
        s3_channel("d", "s3://b/d", source=SHARDED | {"InstanceGroupNames": ["second"]}),
    ]
    result = run_with(cluster, LIST, *channels, ResourceConfig={"InstanceGroups": groups})
    assert result.reports == {
        "algo-1": {"e/2": "2"},
        "algo-2": {"d/0": "0"},
        "algo-3": {"d/1": "1"},
    }


EPOCHS = """
    def epoch(number, size=-1):
        path = f"/opt/ml/input/data/c_{number}"
        while not os.path.exists(path):
            time.sleep(0.005)
        assert Path(path).is_fifo()
        with open(path, "rb", buffering=0) as pipe:
            return pipe.read(size).hex()
"""


def epochs(cluster, channel, sizes=(-1,), hosts=1):
    script = f"{EPOCHS}\n    report([epoch(*pair) for pair in enumerate({sizes})])"
    reports = run_with(cluster, script, channel | {"InputMode": "Pipe"}, hosts=hosts).reports
    return [[bytes.fromhex(data) for data in report] for report in reports.values()]


def record_io(*payloads):
    return b"".join(
        struct.pack("<II", 0xCED7230A, len(p)) + p + b"\0" * (-len(p) % 4) for p in payloads
    )


def test_pipe_mode_serves_every_epoch_even_after_an_early_close(cluster):
    store(cluster, 2_000_000, "d/a", "d/b")
    whole = b"a" * 2_000_000 + b"b" * 2_000_000
    assert epochs(cluster, s3_channel("c", "s3://b/d"), (-1, 1, -1)) == [[whole, b"a", whole]]


def test_pipe_mode_reshuffles_shards_each_epoch(cluster):
    store(cluster, 1, *[f"d/{letter}" for letter in "abcdefghij"])
    channel = s3_channel("c", "s3://b/d", source=SHARDED, ShuffleConfig={"Seed": 7})
    first, second = epochs(cluster, channel, (-1, -1), hosts=2)
    assert [bytes(sorted(a + b)) for a, b in zip(first, second, strict=True)] == [b"abcdefghij"] * 2
    assert first[0] != first[1]


def test_pipe_mode_unzips_and_wraps(cluster):
    payloads = [b"hello", b"", b"x" * 700_000]
    for i, payload in enumerate(payloads):
        cluster.write(f"s3/b/d/{i}.gz", gzip.compress(payload))
    channel = s3_channel("c", "s3://b/d", CompressionType="Gzip")
    assert epochs(cluster, channel) == [[b"".join(payloads)]]
    assert epochs(cluster, channel | {"RecordWrapperType": "RecordIO"}) == [[record_io(*payloads)]]
    cluster.write("s3/b/d/3.gz", "not gzip")
    failed = run_with(
        cluster, EPOCHS + "    epoch(0); signal.pause()", channel | {"InputMode": "Pipe"}, code=1
    )
    assert "3.gz is not a whole gzip file" in failed.stdout


def test_an_augmented_manifest_streams_attributes(cluster):
    store(cluster, 3, "a", "b")
    lines = [
        {"source-ref": "s3://b/a", "label": "cat"},
        {"label": {"n": 1}, "source-ref": "s3://b/b"},
    ]
    cluster.write("s3/b/m.jsonl", "\r\n".join(map(json.dumps, lines)) + "\r\n\r\n")
    names = {"AttributeNames": ["source-ref", "label"]}
    channel = s3_channel(
        "c", "s3://b/m.jsonl", "AugmentedManifestFile", names, RecordWrapperType="RecordIO"
    )
    assert epochs(cluster, channel) == [[record_io(b"aaa", b"cat", b"bbb", b'{"n":1}')]]
