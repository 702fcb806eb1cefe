"""The programs' threads under a container's CPU limit."""

import json
import os
import re
import signal
from pathlib import Path

import pytest
from namespaces import namespaces
from programs import BIN, Server, output_of

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="there is only one core")


@pytest.fixture
def limited(tmp_path):
    """Gives the start of a command to which every cgroup folder shows a quota. None is real."""
    mountinfo = Path("/proc/self/mountinfo").read_text()
    folders = re.findall(r"^\S+ \S+ \S+ \S+ (\S+) .* - cgroup2? ", mountinfo, re.M)
    if not folders:
        pytest.skip("no cgroup is mounted")

    def command(cores):
        for name, text in [
            ("cpu.max", f"{cores * 100_000:.0f} 100000"),
            ("cpu.cfs_quota_us", f"{cores * 100_000:.0f}"),
            ("cpu.cfs_period_us", "100000"),
        ]:
            (tmp_path / name).write_text(text)
        binds = "".join(f"mount --bind {tmp_path} {folder} && " for folder in folders)
        return [*namespaces("--mount"), "sh", "-c", binds + 'exec "$@"', "sh"]

    return command


@pytest.mark.parametrize(("cores", "threads"), [(0.3, 1), (1, 1), (1.5, 2)])
def test_the_server_has_a_thread_for_each_core_of_its_quota(limited, key, cores, threads):
    with Server("--key-file", key.path, under=limited(cores)) as server:
        assert f", {threads} thread" in "".join(server.banner)
        server.stop(signal.SIGKILL)


def test_a_quota_above_the_cores_adds_none(limited):
    report = json.loads(output_of(*limited(5000), BIN / "bireme", "doctor", "--json"))
    assert report["cores"] == len(os.sched_getaffinity(0))
