"""A program that runs out of threads or memory says so, and a job loses nothing."""

import itertools
import os
import subprocess

import pytest
from bireme.v1 import bireme_pb2 as pb
from caps import LIGHT, passes, run_timed
from mock_server import MockServer
from programs import BIN, PATIENCE, output_of, run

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


@pytest.mark.parametrize("megabytes", [80, 120, 180])
def test_a_job_with_room_enough_takes_no_missing_file_for_a_lack_of_it(key, decrypt, megabytes):
    """Under a cap on addresses, a thread's first allocation sets errno even though it succeeds."""
    cap = ["prlimit", f"--as={megabytes << 20}", f"--stack={2 << 20}"]
    output_of(*cap, BIN / "bireme", *decrypt(key.encrypt(b"one").hex()))


def test_a_server_that_cannot_start_its_threads(key):
    serve = ["serve", "--key-file", key.path, "--listen", "127.0.0.1:0", "--engine", "portable"]
    assert "cannot start a thread" in error_of(*serve, "--threads", 1000)


def with_few_threads(count):
    """Goes before a command. The cap counts a user's threads, and does not hold for root."""
    if os.geteuid() != 0:
        pytest.skip("only root can become a user who has no other processes")
    user = 60_000 + os.getpid() % 5000
    become = ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]
    reading = ["--inh-caps=+dac_override", "--ambient-caps=+dac_override"]
    return [*become, *reading, "prlimit", f"--nproc={count}"]


class Signer(MockServer):
    def Sign(self, request, context):
        return pb.SignResponse(signature=b"signed")


@pytest.mark.parametrize("words", [["sign", "--key", "web", "-"], ["status", "--health"]], ids=str)
def test_a_client_under_each_cap_on_threads_works_or_says_why_not(words):
    with Signer() as server:
        for count in itertools.count(1):
            done = run(*with_few_threads(count), BIN / "bireme", *words, "--server", server.address)
            if done.returncode == 0:
                break
            assert (done.returncode, b"cannot start a thread" in done.stderr) == (1, True)
    assert count > 1


def test_a_server_under_each_cap_on_threads_works_or_says_why_not(key):
    serve = [BIN / "bireme", "serve", "--key-file", key.path, "--listen", "127.0.0.1:0", *LIGHT]
    for count in itertools.count(1):
        command = [str(word) for word in (*with_few_threads(count), *serve)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as server:
            try:
                for line in server.stdout:
                    if line.startswith(b"listening "):
                        ask = ["status", "--health", "--server", line.split()[1].decode()]
                        healthy = run(BIN / "bireme", *ask, "--timeout", PATIENCE).returncode == 0
                        server.terminate()
                        break
                error = server.communicate(timeout=PATIENCE)[1]
            finally:
                server.kill()
        if server.returncode == 0:
            break
        assert (server.returncode, b"cannot start a thread" in error) == (1, True), error
    assert count > 1
    assert healthy
