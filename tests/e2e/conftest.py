import os
import socket
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from endpoint import Server  # noqa: E402
from harness import PATIENCE, Cluster, require, test_environment  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--isolation", choices=["namespaces", "loopback"], default="loopback")
    parser.addoption("--as-root", action="store_true", help="run the tests that need root")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        # Whatever a test waits for, such as a child's output, it fails before CI gives up.
        item.add_marker(pytest.mark.timeout(3 * PATIENCE))
        if "small_disk" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("small_disk"))
    isolation = config.getoption("--isolation")
    # Tests marked `once` run with the namespaces half, unless there can be none.
    has_other_half = "SMCLUSTER_SMALL_DISK" in os.environ
    others = {"loopback"} if isolation == "namespaces" else {"namespaces"}
    if isolation == "loopback" and has_other_half:
        others.add("once")

    def wanted(item):
        marks = {mark.name for mark in item.iter_markers()}
        return ("root" in marks) == config.getoption("--as-root") and not marks & others

    config.hook.pytest_deselected(items=[item for item in items if not wanted(item)])
    items[:] = [item for item in items if wanted(item)]


@pytest.fixture
def cluster(request, tmp_path):
    cluster = Cluster(tmp_path, request.config.getoption("--isolation"))
    yield cluster
    cluster.close()


@pytest.fixture
def offline():
    """Frameworks and SDKs may call home, so their tests run only where they cannot."""
    interfaces = [name for _, name in socket.if_nameindex()]
    require(interfaces == ["lo"], "needs a network namespace with no way out: scripts/offline")


@pytest.fixture
def frameworks(cluster, offline):
    """The cluster, with PyTorch, TensorFlow, mpi4py and AWS's launchers on its PATH."""
    cluster.activate(test_environment("frameworks"))
    return cluster


@pytest.fixture
def small_disk():
    require("SMCLUSTER_SMALL_DISK" in os.environ, "needs the small disk of scripts/offline")
    disk = Path(os.environ["SMCLUSTER_SMALL_DISK"])
    yield disk
    Cluster.remove(*disk.iterdir())


@pytest.fixture
def server(frameworks):
    server = Server(frameworks)
    server.s3.create_bucket(Bucket="bucket")
    return server
