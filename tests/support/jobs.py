"""Running jobs, alone and under mpirun, and reading what they leave."""

import base64
import csv
import hashlib
import json
import os
import signal
import subprocess
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from programs import BIN, PATIENCE, run, wait_until

MPI_ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",  # Or any exit status but 0 takes two seconds.
}
# Shared memory only, which also starts fastest.
ONE_HOST = "--mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo".split()  # noqa: SIM905
WORK = ".bireme-job"


def mpirun(ranks, *options):
    return ["mpirun", "-n", ranks, "--oversubscribe", "--bind-to", "none", *ONE_HOST, *options]


def secret(i):
    return hashlib.sha256(b"secret %d" % i).digest()


def b64(value):
    return base64.b64encode(value).decode()


def b64url(value):
    return base64.urlsafe_b64encode(value).decode().rstrip("=")


def lines(values):
    return "".join(value.hex() + "\n" for value in values)


def oaep_block(message, seed, hash="sha256", mgf1_hash=None, label=b"", size=256):
    """RFC 8017, section 7.1.1, with a seed that the test chooses."""

    def masked(data, seed):
        blocks = (hashlib.new(mgf1_hash or hash, seed + i.to_bytes(4)).digest() for i in range(13))
        return (int.from_bytes(data) ^ int.from_bytes(b"".join(blocks)[: len(data)])).to_bytes(
            len(data)
        )

    label_hash = hashlib.new(hash, label).digest()
    seed = hashlib.new(hash, seed).digest()
    data = masked(label_hash + (b"\1" + message).rjust(size - 1 - 2 * len(seed), b"\0"), seed)
    return b"\0" + masked(seed, data) + data


def snapshot(folder):
    """Every file's content, by its path in the folder."""
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str
    out: Path

    def expect(self, status=0):
        assert self.status == status, self.stderr
        return self

    def refusal(self, status=1):
        """The error of a job that did not complete."""
        assert (self.status, self.stdout) == (status, ""), self.stderr
        return self.stderr

    def unpublished(self):
        """The error of a job that failed, and whose folder shows nothing."""
        assert not self.out.exists() or [p.name for p in self.out.iterdir()] == [WORK]
        return self.refusal()

    @property
    def manifest(self):
        return json.loads((self.out / "manifest.json").read_text())

    @property
    def counts(self):
        return tuple(self.manifest[name] for name in ("rows", "ok", "null", "rejected"))

    @property
    def rejects(self):
        csv.field_size_limit(1 << 30)
        with (self.out / "rejects.csv").open(newline="", errors="surrogateescape") as file:
            header, *rows = csv.reader(file)
        assert header == ["file", "row", "reason", "input"]
        return [(name, int(row), reason, text) for name, row, reason, text in rows]

    def output(self, name="in"):
        return (self.out / name).read_bytes()

    def values(self):
        """Of an output in lines of hex."""
        return [bytes.fromhex(line) for line in self.output().decode().splitlines()]


class Job:
    """One command line, which can be run again and again."""

    def __init__(self, command, key, out, *arguments):
        self.out = out
        folder = [] if command in ("inspect", "verify") else ["--out", out]
        self.words = [BIN / "bireme", "job", command, "--key-file", key, *folder, *arguments]

    def run(self, *more, under=(), env=None):
        done = run(*under, *self.words, *more, env={**MPI_ENVIRONMENT, **(env or {})})
        stderr = done.stderr.decode(errors="replace")
        return Outcome(done.returncode, done.stdout.decode(), stderr, self.out)

    @contextmanager
    def start(self, *more, under=()):
        with subprocess.Popen(
            [str(word) for word in (*under, *self.words, *more)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            text=True,
            env={**os.environ, **MPI_ENVIRONMENT},
        ) as process:
            running = Running(process, self)
            try:
                yield running
            finally:
                running.kill_all()

    def rows_saved(self):
        rows = 0
        for path in (self.out / WORK).glob("[0-9]*.json"):
            with suppress(FileNotFoundError):
                counts = json.loads(path.read_text())["checkpoint"]["counts"]
                rows += counts["ok"] + counts["null"] + counts["rejected"]
        return rows


@dataclass
class Running:
    process: subprocess.Popen
    job: Job

    def await_checkpoint(self, beyond=0):
        wait_until(lambda: self.job.rows_saved() > beyond or self.process.poll() is not None)
        assert self.process.poll() is None, self.process.stderr.read()

    def pids(self):
        """Of the live processes in its session: a launcher, and then the ranks in order."""
        listed = run("pgrep", "--session", self.process.pid, "--runstates", "R,S,D,T")
        return sorted(map(int, listed.stdout.split()), key=lambda p: (p - self.process.pid) % 2**22)

    def kill_all(self):
        while pids := self.pids():
            for pid in pids:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)

    def finish(self):
        stdout, stderr = self.process.communicate(timeout=PATIENCE)
        wait_until(lambda: not self.pids())
        return Outcome(self.process.returncode, stdout, stderr, self.job.out)


# For a run that a test means to interrupt.
SLOW = ["--engine", "portable", "--threads", "1"]
