"""A program that runs out of threads or memory says so, and a job loses nothing."""

import pytest
from caps import passes, run_timed
from programs import BIN

pytestmark = pytest.mark.memory


def error_of(*arguments, **caps):
    done, _ = run_timed(BIN / "bireme", *arguments, **caps)
    assert done.returncode == 1, done.stderr[-500:]
    return done.stderr.decode()


def with_threads(count, arguments):
    at = arguments.index("--threads") + 1
    return [*arguments[:at], count, *arguments[at + 1 :]]


def test_a_job_that_cannot_start_its_threads(key, decrypt):
    job = decrypt(key.encrypt(b"one").hex() + "\n")
    assert "cannot start a thread" in error_of(*with_threads(1000, job))
    passes(*job)


def test_a_job_that_runs_out_of_memory(key, decrypt):
    ciphertext = key.encrypt(b"one").hex()
    job = decrypt(f"n,{ciphertext}\n" * 200 + f"{'n' * 15_000_000},{ciphertext}\n")
    assert "out of memory" in error_of(*job, megabytes=28)
    passes(*job)


def test_a_server_that_cannot_start_its_threads(key):
    serve = ["serve", "--key-file", key.path, "--listen", "127.0.0.1:0", "--engine", "portable"]
    assert "cannot start a thread" in error_of(*serve, "--threads", 1000)
