import itertools

import pytest
from caps import LIGHT
from keys import write_private


@pytest.fixture
def file(tmp_path):
    """Writes bytes or text to a new file, and returns its path."""
    numbers = itertools.count()

    def file(content):
        content = content.encode() if isinstance(content, str) else content
        return write_private(tmp_path / f"file{next(numbers)}", content)

    return file


@pytest.fixture
def decrypt(key, file):
    """Returns the arguments of a job on a file with this content."""

    def decrypt(content, *options):
        path = file(content)
        return [
            "job",
            "decrypt",
            "--key-file",
            key.path,
            *LIGHT,
            *options,
            path,
            "--out",
            f"{path}s",
        ]

    return decrypt
