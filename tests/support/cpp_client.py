"""The C++ client, driven from a test."""

import json
import subprocess
from contextlib import contextmanager

from programs import BUILD


@contextmanager
def driver(address, ca="", pair=("", ""), token=""):
    """Gives a function that passes a command to tests/clients/driver.cc, and returns the answer."""
    command = [str(word) for word in (BUILD / "tests/client-driver", address, ca, *pair, token)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:

        def ask(line):
            print(line, file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        try:
            yield ask
        except BaseException:
            process.kill()
            raise
    assert process.returncode == 0
