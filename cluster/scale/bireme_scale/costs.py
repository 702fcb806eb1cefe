"""Measures what a job costs beyond its arithmetic: at rank 0, on the network, and in its files."""

import base64
import gzip
import os
import random
import secrets
import shutil
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import median

from . import folder
from .errors import Failure
from .launcher import Answer, Launcher

VALUE_BYTES = 256  # RSA-2048.
RESULT_BYTES = 32
_SLEEPERS = 4  # Threads of a rank whose chunks are naps.
_CHUNKS_PER_RANK = 128
_MANY_FILES = 256
_BULK_ROWS = 200_000


@dataclass
class ChunkCost:
    """CPU seconds of rank 0's main thread, for each chunk of the whole job."""

    ranks: int
    own_files: float  # Each rank has a file.
    one_file: float  # Rank 0 serves every chunk.


@dataclass
class Costs:
    cores_per_gpu: int | None
    chunks: list[ChunkCost]
    serial_seconds_per_file: float
    rows_per_cpu_second: float
    bytes_per_row: float  # Read and written.
    storage_bytes_per_second: float
    link_bytes_per_second: float
    link_round_trip_seconds: float
    link_joins_hosts: bool


def _rank_counts(most: int) -> list[int]:
    return [ranks for ranks in (2, 8, 32, 128, 512) if ranks < most] + [most]


def estimate(most_ranks: int, cores: int) -> float:
    return 3 + sum(2 * (2.5 + 0.2 * ranks / cores) for ranks in _rank_counts(most_ranks))


def _export(rows: int) -> bytes:
    values = (base64.b64encode(random.randbytes(VALUE_BYTES)) for _ in range(rows))
    return b"id,wrapped\n" + b"".join(b"%d,%s\n" % row for row in enumerate(values))


class _Bench:
    def __init__(self, launcher: Launcher, work: Path) -> None:
        self._launcher = launcher
        self._folder = work / "costs"

    def job(self, ranks: int, files: list[bytes], *, naps: bool) -> Answer:
        """Also gives the bytes that it read and wrote."""
        shutil.rmtree(self._folder, ignore_errors=True)
        # Other hosts may still have the last job's names in their caches.
        self._folder = self._folder.with_name(f"costs-{secrets.token_hex(4)}")
        self._folder.mkdir()
        paths = [self._folder / f"{index}.csv" for index in range(len(files))]
        for path, content in zip(paths, files, strict=True):
            path.write_bytes(content)
        task = {
            "kind": "job",
            "inputs": list(map(str, paths)),
            "out": str(self._folder / "out"),
            "result_bytes": RESULT_BYTES,
            "threads": _SLEEPERS if naps else 1,
            "row_per_chunk": naps,
        }
        (answer,) = self._launcher.answers(ranks, [task])
        return answer | {"bytes": sum(p.stat().st_size for p in self._folder.rglob("*.csv"))}

    def chunk_cost(self, ranks: int) -> ChunkCost:
        own = self.job(ranks, [_export(_CHUNKS_PER_RANK)] * ranks, naps=True)
        one = self.job(ranks, [_export(_CHUNKS_PER_RANK * ranks)], naps=True)
        return ChunkCost(ranks, *(job["main_cpu_seconds"] / job["rows"] for job in (own, one)))

    def storage_speed(self, content: bytes) -> float:
        """Of one stream that is written and synced, and read back past the cache."""
        with (self._folder / "stream").open("w+b") as file:
            start = time.monotonic()
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            file.seek(0)
            while file.read(1 << 20):
                pass
            return 2 * len(content) / (time.monotonic() - start)


def measure(launcher: Launcher, work: Path, most_ranks: int, cores_per_gpu: int | None) -> Costs:
    bench = _Bench(launcher, work)
    chunks = [bench.chunk_cost(ranks) for ranks in _rank_counts(most_ranks)]
    many = bench.job(1, [gzip.compress(_export(400), 1)] * _MANY_FILES, naps=False)
    export = _export(_BULK_ROWS)
    bulk = bench.job(1, [export], naps=False)
    (link,) = launcher.answers(2, [{"kind": "link"}])
    return Costs(
        cores_per_gpu=cores_per_gpu,
        chunks=chunks,
        serial_seconds_per_file=many["serial_seconds"] / _MANY_FILES,
        rows_per_cpu_second=bulk["rows"] / bulk["cpu_seconds"],
        bytes_per_row=bulk["bytes"] / bulk["rows"],
        storage_bytes_per_second=median(bench.storage_speed(export) for _ in range(3)),
        link_bytes_per_second=link["burst_bytes"] / median(link["burst_seconds"]),
        link_round_trip_seconds=median(link["round_trip_seconds"]),
        link_joins_hosts=link["places"][0]["host"] != link["places"][-1]["host"],
    )


def _from_stored(content: Answer) -> Costs:
    return replace(Costs(**content), chunks=[ChunkCost(**chunk) for chunk in content["chunks"]])


def read_costs(out: Path) -> dict[str, Costs]:
    """By run."""
    content = folder.read_json(out / folder.COSTS) or {"runs": {}}
    try:
        return {run: _from_stored(stored) for run, stored in content["runs"].items()}
    except (KeyError, TypeError, AttributeError):
        raise Failure(f"{out / folder.COSTS} is damaged; delete it") from None


def write_costs(out: Path, runs: dict[str, Costs]) -> None:
    content = {"basis": "measured", "runs": {run: asdict(each) for run, each in runs.items()}}
    folder.write_json(out / folder.COSTS, content)
