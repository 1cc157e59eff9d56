"""`index` and `predict` on a real Ray cluster, which loses a worker midway."""

import os
import shutil
import subprocess
import sys
import time
from ipaddress import ip_address

import numpy
import psutil
import pytest

from spacy_supercd.project import asking, learning
from spacy_supercd.project.folder import Project
from spacy_supercd.project.predicting import predict_in

HEAD = """
import ray
sizes = {"num_cpus": 4, "num_gpus": 0, "object_store_memory": 2**28}
cluster = ray.init("local", include_dashboard=False, **sizes)
print(cluster.address_info["gcs_address"], flush=True)
input()
"""
SUPERCD = "from spacy_supercd import cli, shards; shards.TEXTS = 4; cli.main()"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A function that runs a command on it, and kills the first worker that gets a shard."""
    home = tmp_path_factory.mktemp("home")
    # Without this file, Ray asks the clouds' metadata services where it is running.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    only_loopback = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    environment = os.environ | only_loopback | {"HOME": str(home)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", HEAD], env=environment, **pipes) as head:
        address = head.stdout.readline().strip()

        def run(folder, *arguments):
            command = [sys.executable, "-c", SUPERCD, *arguments, "--ray", address]
            with subprocess.Popen(command, cwd=folder, env=environment) as driver:
                while not (busy := [each for each in members(head) if is_busy(each)]):
                    assert driver.poll() is None
                    time.sleep(0.01)
                assert all(ip_address(each).is_loopback for each in listening(head))
                busy[0].kill()
            assert driver.returncode == 0

        yield run
        head.communicate("\n")


def members(head):
    return psutil.Process(head.pid).children(recursive=True)


def is_busy(process):
    try:
        return "ray::_run" in process.cmdline()
    except psutil.Error:
        return False


def listening(head):
    own = {each.pid for each in members(head)}
    sockets = (each for each in psutil.net_connections("tcp") if each.pid in own)
    found = [each.laddr.ip.removeprefix("::ffff:") for each in sockets if each.status == "LISTEN"]
    assert found
    return found


def test_the_pool_is_the_same_as_on_one_machine(cluster, folder, tmp_path):
    asking.index(here := Project(shutil.copytree(folder, tmp_path / "here")))
    cluster(folder, "index")
    ours, theirs = (asking.open_pool(each).excerpt() for each in (here, Project(folder)))
    assert ours.sentences == theirs.sentences
    assert len(ours.mentions) > 0
    for name, column in vars(ours.mentions).items():
        numpy.testing.assert_allclose(getattr(theirs.mentions, name), column, atol=2e-3)


def test_predictions_are_the_same_as_on_one_machine(cluster, folder):
    learning.train(project := Project(folder))
    predict_in(project, folder / "assets/texts", folder / "here.csv", nested=False)
    cluster(folder, "predict", "assets/texts", "there.csv")
    assert (folder / "there.csv").read_bytes() == (folder / "here.csv").read_bytes()
    assert b"SCHOOL" in (folder / "here.csv").read_bytes()
