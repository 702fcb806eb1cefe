"""A rejected row loses nothing, and too many of them fail the job."""

import gzip

import pytest
from jobs import SLOW, Job, lines


@pytest.fixture(scope="module")
def rows(key, pairs):
    """Makes lines: so many good ones, then so many with another hash, and so on in turn."""
    kinds = [lines([pairs[0][0]]), lines([key.encrypt(b"", hash="sha1")])]
    return lambda *counts: "".join(kinds[i % 2] * count for i, count in enumerate(counts))


def test_rewrap_copies_a_rejected_record_and_counts_it(job, key, new_key, pairs, to):
    c = pairs[0][0].hex()
    bad = [
        f"2,a,{new_key.encrypt(b'').hex()}",
        f'3,a, "{c[:100]}" ',
        f"4,Smith, John,{c}",
        f"5,{c}",
        "6,a,no ciphertext",
        f"7,a,{key.encrypt(bytes(190)).hex()}",
        f"8,a,{c * 3}",
    ]
    content = "id,name,w\r\n" + f"1,a,{c}\r\n" * 9 + "\r\n".join(bad)
    new = key.path.with_name("new.pub")
    new.write_bytes(new_key.public_pem())
    done = job("rewrap", content, "--to", new, "--to-hash", "sha512").expect(3)
    assert done.output().decode().split("\r\n")[10:] == bad
    assert "; 7 rows did not move" in done.stdout
    assert done.manifest["not_moved"] == done.manifest["files"][0]["not_moved"] == 7
    assert "too long for the new key" in done.rejects[-2][2]
    assert done.rejects[-1][2] == "decryption failed: 768 bytes: three blocks"

    content = f'{{"w":"{c}"}}\n{{"w": 12 }}\n{{"w":"{c[2:-40]}"}}\n'
    assert (
        job("rewrap", content, *to).output().splitlines()[1:] == content.encode().splitlines()[1:]
    )


def test_a_raw_record_is_kept_or_else_the_job_fails(job, key, other_key, new_key, tmp_path):
    (tmp_path / "new").write_bytes(new_key.public_pem())
    bad = new_key.encrypt(b"")
    done = job("rewrap", key.encrypt(b"") + bad, "--to", tmp_path / "new").expect(3)
    assert done.output()[256:] == bad
    content = other_key.encrypt(b"") + bytes(384)
    done = job("rewrap", content, "--to", tmp_path / "new", key=other_key)
    assert "384 bytes have no room among raw records of 256" in done.unpublished()


@pytest.mark.parametrize("command", ["decrypt", "sign"])
def test_no_command_changes_a_record_that_it_could_not_split(job, pairs, command):
    value = pairs[0][command == "sign"].hex()
    bad = [f"2,Smith, John,{value},x", f'3,"open,{value},x', f"4,{value},note", "5"]
    bad.append(f"6,a,{bytes(len(value) // 2).hex()}")
    content = "id,name,w,note\n" + f"1,a,{value},x\n" * 5 + "\n".join(bad)
    done = job(command, content, "--column", "w").expect(3)
    assert done.output().decode().splitlines()[6:] == bad


@pytest.mark.parametrize(
    ("counts", "limit", "status"),
    [
        ((1, 10), None, 3),
        ((1, 11), None, 1),
        ((1, 11, 1088), None, 3),
        ((1, 11, 1087), None, 1),
        ((20, 1), "0", 1),
        ((1, 30), "30", 3),
        ((1, 31), "30", 1),
        ((993, 7), "0.7%", 3),
        ((992, 7), "0.7%", 1),
        ((1, 99), "100%", 3),
    ],
)
def test_the_limit_is_exact(job, rows, counts, limit, status):
    done = job("decrypt", rows(*counts), *(["--max-rejects", limit] if limit else []))
    if done.expect(status).status == 1:
        assert f"the first is row {counts[0] + 1}: decryption failed" in done.unpublished()


@pytest.mark.parametrize("limit", ["-1", "101%", "%", "1.5", "nan%", "5 %"])
def test_a_limit_that_is_none_is_refused(job, limit):
    assert "--max-rejects takes" in job("decrypt", "", f"--max-rejects={limit}").refusal(2)


def test_it_stops_early_and_goes_on_under_a_higher_limit(key, rows, tmp_path):
    (tmp_path / "in").write_bytes(gzip.compress(rows(1, 11_999).encode()))
    job = Job("decrypt", key.path, tmp_path / "out", tmp_path / "in")
    assert "of its first" in job.run(*SLOW).unpublished()
    assert 120 < job.rows_saved() < 12_000
    assert "resuming" in job.run("--max-rejects", "100%").expect(3).stderr


def test_it_does_not_stop_for_long_rejects_that_mislead_an_estimate(job, rows):
    content = rows(1) + ("z" * 300_000 + "\n") * 20 + rows(600) + "\n" * 1400
    assert job("decrypt", content, *SLOW).expect(3).counts == (2021, 601, 1400, 20)


def test_every_file_is_sampled(key, rows, tmp_path):
    paths = [tmp_path / f"{i}.txt" for i in range(102)]
    for path in paths:
        path.write_text(rows(0, 11) if path == paths[-1] else rows(1))
    job = Job("decrypt", key.path, tmp_path / "out", *paths)
    assert "sample failed (11 of 11 rows). " + str(paths[-1]) in job.run().refusal()
    assert not job.out.exists()
    assert job.run("--max-rejects", 11).expect(3).counts == (112, 101, 0, 11)
