"""Measures batch jobs. Run tests/run.sh once first, and then this with build/venv/bin/python.

engine   a job beside its engine
ranks    two ranks beside one, in turn, round after round
files    reading, decoding and writing alone
memory   the ranks' peak memory at 100,000 and 1,000,000 rows
inputs   the peak memory with 70,000 files: stopped, resumed, and run again when complete
beside   the CPU time of `rewrap` beside that of another build, --other, on several exports
"""

import argparse
import base64
import json
import os
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding

BUILD = Path(__file__).resolve().parents[2] / "build"
BIREME = BUILD / "bin/bireme"
OAEP = padding.OAEP(padding.MGF1(hashes.SHA256()), hashes.SHA256(), None)
ROWS = {
    "base64 CSV": lambda i, c: f"{i},{base64.b64encode(c).decode()}\n",
    "PostgreSQL hex CSV": lambda i, c: f"{i},\\x{c.hex()}\n",
    "wrapped base64 CSV": lambda i, c: f'{i},"{base64.encodebytes(c).decode().strip()}"\n',
    "base64 JSON Lines": lambda i, c: f'{{"id":{i},"dek":"{base64.b64encode(c).decode()}"}}\n',
}
PROSE = "The parcel was left with a neighbour, who signed for it at noon. " * 16
# What follows the ciphertext in each row, and the options for it.
EXPORTS = {
    "an id, an address and a time": (lambda: "", []),
    "and 1 KB of prose": (lambda: f',"{PROSE}"', []),
    "and a payload of 1 KB": (lambda: "," + base64.b64encode(os.urandom(1040)).decode(), []),
    "and a signature": (lambda: ",00" + os.urandom(255).hex(), []),
    "the first, in v1.5": (lambda: "", ["--padding", "pkcs1", "--plaintext-length", 32]),
}
os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")


def run(*command):
    """Returns its output, its seconds, and its CPU seconds."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    seconds, after = time.monotonic() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode != 0:
        raise SystemExit(done.stdout + done.stderr)
    return done.stdout, seconds, sum(after[:2]) - sum(before[:2])


def mpirun(ranks):
    return ["mpirun", "-n", ranks, "--bind-to", "none", "--oversubscribe", "--mca", "pml", "ob1"]


def show(name, values, unit=""):
    low, high = min(values), max(values)
    print(f"{name:<52}{statistics.median(values):.2f}{unit}  ({low:.2f} to {high:.2f})", flush=True)


class Bench:
    def __init__(self, folder, other):
        self.key, self.input, self.out = folder / "key.pem", folder / "input", folder / "out"
        run(BIREME, "keygen", "--out", self.key)
        run(BIREME, "keygen", "--out", folder / "new.pem")
        self.to = folder / "new.pub"
        self.to.write_text(run(BIREME, "pubkey", "--key-file", folder / "new.pem")[0])
        public = run(BIREME, "pubkey", "--key-file", self.key)[0]
        self.public = serialization.load_pem_public_key(public.encode())
        self.ciphertexts = [self.public.encrypt(os.urandom(32), OAEP) for _ in range(1000)]
        self.other = other

    def write(self, rows, kind="base64 CSV"):
        block = "".join(ROWS[kind](i, c) for i, c in enumerate(self.ciphertexts))
        with self.input.open("w") as file:
            file.writelines([block] * (rows // 1000))
        os.sync()

    def job(self, under, command, *options):
        shutil.rmtree(self.out, ignore_errors=True)
        files = ["--key-file", self.key, "--out", self.out, self.input]
        return run(*under, BIREME, "job", command, "--threads", 1, *options, *files)

    def share_of_engine(self, rows, *command):
        """Both run at once on one core, so that the machine's moods are the same for both."""
        pinned = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
        seconds = 2 * self.job(pinned, *command)[2]
        bench = [
            BIREME,
            "bench",
            "--engine",
            "auto",
            "--bits",
            2048,
            "--json",
            "--seconds",
            seconds,
        ]
        words = [*pinned, *map(str, bench)]
        with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as engine:
            cpu = self.job(pinned, *command)[2]
            return rows / cpu / json.load(engine.stdout)["results"][0]["ops_per_cpu_second"]

    def engine(self, rows, rounds):
        self.write(rows)
        for command in (["decrypt"], ["rewrap", "--to", self.to]):
            shares = [self.share_of_engine(rows, *command) for _ in range(rounds)]
            show(f"{command[0]}, share of the engine's rate per CPU second", shares)

    def ranks(self, rows, rounds):
        self.write(rows)
        ratios = {"records": [], "primes": []}
        for _ in range(rounds):
            records = self.job(mpirun(2), "decrypt")[1]
            one = self.job(mpirun(1), "decrypt")[1]
            ratios["records"].append(one / records)
            ratios["primes"].append(one / self.job(mpirun(2), "decrypt", "--split", "primes")[1])
        for split, values in ratios.items():
            show(f"two ranks with --split {split}, times one rank", values)

    def files(self, _rows, rounds):
        for kind in ROWS:
            self.write(1_000_000, kind)
            for size in (32, 256):
                rates = []
                for _ in range(rounds):
                    shutil.rmtree(self.out, ignore_errors=True)
                    cpu = run(BUILD / "tests/records-bench", self.input, self.out, size, 1)[2]
                    rates.append(1 / cpu)
                show(f"{kind}, results of {size} bytes", rates, " M rows per CPU second")

    def memory(self, _rows, _rounds):
        for rows in (100_000, 1_000_000):
            self.write(rows)
            peaks = self.out.with_name(f"peaks{rows}")
            self.job([*mpirun(2), "/usr/bin/time", "--append", "-o", peaks, "-f", "%M"], "decrypt")
            megabytes = sorted(round(int(peak) * 1024 / 1e6) for peak in peaks.read_text().split())
            print(f"{rows:,} rows on two ranks: peaks of {megabytes} MB", flush=True)

    def inputs(self, _rows, _rounds):
        folder, peak = self.input.with_name("inputs"), self.out.with_name("peak")
        folder.mkdir()
        for i in range(70_000):
            (folder / f"{i}.bin").write_bytes(self.ciphertexts[i % 1000])
        job = [BIREME, "job", "rewrap", "--key-file", self.key, "--to", self.to, "--out", self.out]
        job += sorted(path.name for path in folder.iterdir())
        stop = ["timeout", "--preserve-status", "20"]
        for name, under, status in (("stopped", stop, 75), ("resumed", [], 0), ("complete", [], 0)):
            timed = ["/usr/bin/time", "--quiet", "-o", peak, "-f", "%M"]
            done = subprocess.run(
                [*timed, *under, *job], cwd=folder, capture_output=True, text=True
            )
            if done.returncode != status:
                raise SystemExit(done.stdout + done.stderr)
            print(f"70,000 files, {name}: {int(peak.read_text()) * 1024 / 1e6:.0f} MB", flush=True)

    def cpu_ratio(self, *options):
        """Both run at once on one core, so that the machine's moods are the same for both."""
        pinned = ["taskset", "-c", max(os.sched_getaffinity(0))]
        files = ["--key-file", self.key, "--to", self.to, "--column", 4, self.input]
        jobs = []
        for number, program in enumerate((BIREME, self.other)):
            shutil.rmtree(out := self.out.with_name(f"out{number}"), ignore_errors=True)
            words = [*pinned, program, "job", "rewrap", "--out", out, *options, *files]
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            jobs.append(subprocess.Popen([str(word) for word in words], **quiet))
        ends = [os.wait4(job.pid, 0) for job in jobs]
        if any(status for _, status, _ in ends):
            raise SystemExit("a job failed")
        own, others = (sum(usage[:2]) for _, _, usage in ends)
        return own / others

    def beside(self, rows, rounds):
        for name, (more, options) in EXPORTS.items():
            scheme = padding.PKCS1v15() if "pkcs1" in options else OAEP
            values = (self.public.encrypt(os.urandom(32), scheme) for _ in range(1000))
            texts = (base64.b64encode(value).decode() + more() for value in values)
            block = "".join(
                f"{i},user{i}@example.com,2026-01-01 12:00:00,{text}\n"
                for i, text in enumerate(texts)
            )
            self.input.write_text(block * (rows // 1000))
            show(name, [100 * self.cpu_ratio(*options) for _ in range(rounds)], "%")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("part", choices=["engine", "ranks", "files", "memory", "inputs", "beside"])
    parser.add_argument("--other", help="for beside: the other build's bireme")
    parser.add_argument(
        "--rows", type=int, default=40_000, help="for engine, ranks and beside, in whole thousands"
    )
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        getattr(Bench(Path(folder), arguments.other), arguments.part)(
            arguments.rows // 1000 * 1000, arguments.rounds
        )


if __name__ == "__main__":
    main()
