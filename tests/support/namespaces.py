"""Namespaces of a test's own, in which it is root."""

import os
import sys
from pathlib import Path

import pytest
from programs import output_of, run


def namespaces(*kinds):
    """The start of a command. All that it starts ends with it."""
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    command = ["unshare", *as_root, *kinds, "--pid", "--fork", "--kill-child", "--mount-proc"]
    if (tried := run(*command, "true")).returncode != 0:
        pytest.skip(f"this user cannot make namespaces: {tried.stderr.decode().strip()}")
    return command


def in_own_network(function, folder):
    """Calls function(folder) where there is only loopback, and folder/hosts has all the names."""
    (folder / "hosts").write_text("127.0.0.1 localhost\n")
    (folder / "nsswitch.conf").write_text("hosts: files\n")
    (folder / "host.conf").write_text("multi on\n")
    script = """set -e
        ip link set lo up
        mount --bind "$0/hosts" /etc/hosts
        mount --bind "$0/nsswitch.conf" /etc/nsswitch.conf
        RESOLV_HOST_CONF="$0/host.conf" exec "$@"
    """
    module = Path(function.__code__.co_filename)
    call = f"import pathlib, sys, {module.stem} as m; "
    call += f"m.{function.__name__}(pathlib.Path(sys.argv[1]))"
    output_of(
        *namespaces("--net", "--mount"),
        *("sh", "-c", script, folder, sys.executable, "-c", call, folder),
        env={"PYTHONPATH": os.pathsep.join([str(module.parent), *sys.path])},
    )
