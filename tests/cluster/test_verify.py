"""`job verify` proves a rotation with the new key."""

import pytest
from jobs import Job, mpirun, secret, snapshot


@pytest.fixture
def moved(key, pairs, to, tmp_path):
    """The folder of a complete re-wrap to `other_key`, with 12 values and a NULL."""
    (tmp_path / "a.csv").write_text("id,w\n0,\n" + "".join(f"1,{c.hex()}\n" for c, _ in pairs))
    return Job("rewrap", key.path, tmp_path / "out", *to, tmp_path / "a.csv").run().expect().out


@pytest.mark.parametrize("ranks", [1, 2])
def test_it_opens_every_value_and_writes_nothing(other_key, moved, tmp_path, monkeypatch, ranks):
    monkeypatch.chdir(tmp_path)
    before = snapshot(tmp_path), sorted(tmp_path.iterdir())
    done = Job("verify", other_key.path, None, *moved.iterdir()).run(under=mpirun(ranks)).expect()
    assert done.stdout == "13 rows: 12 opened, 1 NULL, 0 rejected\n"
    assert secret(0).hex() not in done.stderr
    assert (snapshot(tmp_path), sorted(tmp_path.iterdir())) == before


def test_one_value_that_does_not_open_fails_it(job, pairs, new_key):
    good, bad = (c.hex() + "\n" for c in (pairs[0][0], new_key.encrypt(b"")))
    done = job("verify", good * 1500 + bad).expect(3)
    assert done.stdout == "1,501 rows: 1,500 opened, 0 NULL, 1 rejected\n"
    assert "the first is row 1501: decryption failed" in done.stderr
    assert job("verify", bad * 20).expect(3).stdout == "20 rows: 0 opened, 0 NULL, 20 rejected\n"
    assert "over the limit" in job("verify", good + bad, "--max-rejects", 0).refusal()


def test_no_value_proves_nothing(job):
    for content in ("", "id,w\n", "\n\n"):
        assert "nothing is proved" in job("verify", content).refusal()
    assert "anything opens" in job("verify", "", "--padding", "none").refusal(2)


def test_other_values_that_do_not_open_are_not_passed_over(job, pairs, new_key):
    c, old = pairs[0][0].hex(), new_key.encrypt(b"").hex()
    start = "id,a,b\n" + f"1,{c},\n" * 300
    assert "warning" not in job("verify", start + f"2,{c},{c}\n").expect().stderr
    late = start + f"2,{c},{old}\n"
    assert "row 301, column b" in job("verify", late).refusal()
    assert "row 301, column b" in job("verify", late, "--column", "a").expect().stderr
    job("verify", late, "--column", "a", "--column", "b").expect(3)
    swallowed = start + f'2,{c},"x\n3,{old},y"\n'
    assert "swallowed" in job("verify", swallowed, "--column", "a").refusal()
