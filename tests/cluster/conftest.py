import base64
import itertools
from dataclasses import dataclass
from pathlib import Path

import pytest
from jobs import Job, secret, snapshot


@pytest.fixture(scope="session")
def pairs(key):
    """Ciphertexts under `key`, each with its plaintext."""
    return [(key.encrypt(secret(i)), secret(i)) for i in range(12)]


@pytest.fixture(scope="session")
def to(other_key, tmp_path_factory):
    """The options that re-wrap to `other_key`."""
    path = tmp_path_factory.mktemp("public") / "new.pub"
    path.write_bytes(other_key.public_pem())
    return ["--to", path]


@pytest.fixture
def job(key, tmp_path):
    """Runs a command on a file with this content, in a fresh folder."""
    numbers = itertools.count()

    def run(command, content, *options, key=key, name="in", **how):
        folder = tmp_path / f"job{next(numbers)}"
        folder.mkdir()
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return Job(command, key.path, folder / "out", *options, folder / name).run(**how)

    return run


@dataclass
class Export:
    path: Path
    expected: bytes
    unbroken: dict  # The output folder of a run on one rank.


@pytest.fixture(scope="session")
def make_export(key, tmp_path_factory):
    """A CSV file whose records span lines, with NULLs and bad rows among them."""

    def make(rows):
        folder = tmp_path_factory.mktemp("export")
        given = expected = "id,note,wrapped\n"
        for i in range(rows):
            start = f'{i},"note\n""{i}"", more",'
            ciphertext = bytes(256) if i % 107 == 5 else key.encrypt(secret(i))
            wrapped = base64.encodebytes(ciphertext).decode().strip()
            plain = "" if i % 107 == 5 else base64.b64encode(secret(i)).decode()
            given += start + ("\n" if i % 89 == 7 else f'"{wrapped}"\n')
            expected += start + ("\n" if i % 89 == 7 else f'"{plain}"\n')
        path = folder / "export.csv"
        path.write_text(given)
        outcome = Job("decrypt", key.path, folder / "out", path).run().expect(3)
        assert outcome.output("export.csv") == expected.encode()
        return Export(path, expected.encode(), snapshot(folder / "out"))

    return make


@pytest.fixture(scope="session")
def export(make_export):
    return make_export(600)


@pytest.fixture(scope="session")
def medium_export(make_export):
    """With SLOW, a job on it lasts for about a second."""
    return make_export(1000)


@pytest.fixture(scope="session")
def long_export(make_export):
    """With SLOW, a job on it lasts for several checkpoints on any machine."""
    return make_export(5000)
