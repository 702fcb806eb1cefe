"""What the tests of the PKCS #11 module share."""

import contextlib
import json
import os
import sys
from pathlib import Path

import pytest
from cryptoki import Error, Module
from programs import PATIENCE, output_of


def fails(code):
    return pytest.raises(Error, match=f"^({code})$")


class Host:
    """The test's own process, as a program that loads the module."""

    def __init__(self, folder, monkeypatch):
        self.folder = folder
        self.config = folder / "pkcs11.toml"
        self.module = Module()
        for name in ("SERVER", "CA_FILE", "CERT_FILE", "CERT_KEY_FILE", "TOKEN_FILE"):
            monkeypatch.delenv(f"BIREME_{name}", raising=False)
        monkeypatch.setenv("BIREME_PKCS11_CONFIG", str(self.config))

    def configure(self, server, **settings):
        settings = {"version": 1, "server": server, "timeout": PATIENCE, **settings}
        lines = (f"{name} = {json.dumps(x, default=str)}\n" for name, x in settings.items())
        self.config.write_text("".join(lines))

    def open(self, server, pin="any", **settings):
        """Initializes the module anew, and returns a session."""
        self.close()
        self.configure(server, **settings)
        self.module.Initialize(None)
        return self.module.session(pin)

    def close(self):
        with contextlib.suppress(Error):
            self.module.Finalize(None)

    def run(self, script, *arguments, under=()):
        """Runs Python in a process that has loaded nothing else. Returns what it prints."""
        start = "import os, sys\nfrom cryptoki import *\nmodule = Module()\n"
        path = os.pathsep.join([str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")])
        command = (*under, sys.executable, "-c", start + script, *arguments)
        return output_of(*command, env={"PYTHONPATH": path}).decode()


@pytest.fixture(name="host")
def host_fixture(tmp_path, monkeypatch):
    host = Host(tmp_path, monkeypatch)
    yield host
    host.close()
