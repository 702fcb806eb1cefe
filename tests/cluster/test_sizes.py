"""A rank's memory does not follow its input."""

import gzip

import pytest
from jobs import Job, mpirun
from programs import check_peak

LIMIT = 16 << 20


def run_measured(job, tmp_path, *options, ranks=1):
    """Returns the outcome, and the highest peak of any rank in megabytes."""
    peaks = tmp_path / "peaks"
    timed = ["/usr/bin/time", "--quiet", "--append", "-o", peaks, "-f", "%M"]
    done = job.run(*options, under=[*(mpirun(ranks) if ranks > 1 else []), *timed])
    return done, max(map(int, peaks.read_text().split())) * 1024 / 1e6


@pytest.mark.parametrize(
    "start", ["{c}\n{c}\n", "", 'id,w\n1,{c}\n2,"\n', '{{"w":"{c}"}}\n{{"w":"']
)
def test_a_record_over_the_limit_is_refused_unread(key, pairs, tmp_path, start):
    path = tmp_path / "in.gz"
    megabyte = gzip.compress(b"a" * (1 << 20))
    path.write_bytes(gzip.compress(start.format(c=pairs[0][0].hex()).encode()) + megabyte * 2000)
    done, peak = run_measured(Job("decrypt", key.path, tmp_path / "out", path), tmp_path)
    assert "over the limit of 16 MB" in done.refusal()
    check_peak(peak, 128)


@pytest.mark.parametrize("ranks", [1, 2])
def test_records_at_the_limit_pass_in_bounded_memory(key, pairs, tmp_path, ranks):
    (c, p), *_ = pairs
    note = b"n" * (LIMIT - 513)
    good = gzip.compress(note + b"," + c.hex().encode() + b"\r\n", 1)
    bad = gzip.compress(b"," + note + b"\r\n", 1)
    paths = [tmp_path / f"{i}.gz" for i in range(3)]
    for path in paths:
        path.write_bytes(gzip.compress(b"note,w\r\n") + good + bad + good + bad)
    job = Job("decrypt", key.path, tmp_path / "out", *paths)
    done, peak = run_measured(job, tmp_path, "--threads", 16, ranks=ranks)
    assert done.expect(3).counts == (12, 6, 0, 6)
    assert done.output("2") == b"note,w\r\n" + (note + b"," + p.hex().encode() + b"\r\n,\r\n") * 2
    check_peak(peak, 256)


def test_a_million_rows_take_little_memory(key, pairs, tmp_path):
    path = tmp_path / "in.gz"
    block = f"1,{pairs[0][0].hex()},\n" + f"2,,{'n' * 300}\n" * 4000 + "3,bad,\n" * 999
    path.write_bytes(gzip.compress(block.encode()) * 200)
    job = Job(
        "decrypt", key.path, tmp_path / "out", "--compress", "zstd", "--max-rejects", "20%", path
    )
    done, peak = run_measured(job, tmp_path, ranks=2)
    assert done.expect(3).counts == (1_000_000, 200, 800_000, 199_800)
    check_peak(peak, 128)


def test_rows_of_every_width_take_little_memory(key, pairs, tmp_path):
    path = tmp_path / "in"
    path.write_text(
        "w,tags\n" + "".join(f',"\\{"," * i}"\n' for i in range(2500)) + f"{pairs[0][0].hex()},\n"
    )
    job = Job("decrypt", key.path, tmp_path / "out", "--column", "w", path)
    done, peak = run_measured(job, tmp_path)
    assert done.expect().counts == (2501, 1, 2500, 0)
    check_peak(peak, 128)
