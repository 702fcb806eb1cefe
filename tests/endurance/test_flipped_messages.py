"""Whichever bit of a message between ranks is flipped, no wrong result leaves the job."""

import itertools
import re
import shutil
from collections import Counter

import pytest
from forms import BUILT, LONG, dice, size, tell
from jobs import mpirun
from programs import BUILD, bireme, run
from unbroken import WEAK, Unbroken, WrongResult

FAILED, REJECTS = 1, 3
KEYS = [[], ["--primes", 3], ["--variant", "multipower"]]
KEYS += [["--variant", name] for name in ("batch", "rebalanced", "rprime")] if LONG else []
HANDSHAKE = ["Hello", "Welcome"]
SEALED = ["NeedFile", "Assignment", "Report", "End", "Ask", "Work", "Drained", "Done"]
HALVES = ["PowerWanted", "PowerFound"]


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """Each kind of key, with each command."""
    made = []
    for options in KEYS:
        key = tmp_path_factory.mktemp("key") / "key.pem"
        bireme("keygen", "--bits", 1024, WEAK, *options, "--out", key)
        for command in ("sign", "decrypt"):
            made.append(Unbroken.make(tmp_path_factory.mktemp("job"), command, key, (120, 9)))
    return made


def flip(sample, out, rng, place, kind, number=None, bit=None):
    """Runs the job under noisy_ranks.cc until the flip has happened. Returns how that run ended."""
    for attempt in itertools.count():
        assert attempt < 200, f"no {kind} is sent"
        shutil.rmtree(out, ignore_errors=True)
        split = "primes" if kind in HALVES else rng.choice(["records", "primes"])
        where = [place, kind, number or int(rng.expovariate(0.7)), bit or rng.getrandbits(32)]
        words = [sample.command, sample.key, out, rng.randint(2, 3), split, *where, *sample.inputs]
        done = run(BUILT / "noisy-ranks", *words, env={"LD_PRELOAD": f"{BUILT}/libjob_tap.so"})
        complete = sample.check(out)
        assert done.returncode in (FAILED, REJECTS), (words, done.stderr)
        assert complete or done.returncode == FAILED
        if b"flipped" in done.stdout.splitlines():
            return done
        assert complete, done.stderr


def test_a_flip_on_the_wire_ends_the_job_and_it_resumes(samples, tmp_path):
    rng, tally, out = dice("wire"), Counter(), tmp_path / "out"
    for kind in (HANDSHAKE + SEALED + HALVES) * size(1, 200):
        sample = rng.choice(samples)
        done = flip(sample, out, rng, "wire", kind)
        tally["flips"] += 1
        # The job can do without a host's name, and may end before a message is read.
        if done.returncode == REJECTS:
            tally[f"harmless in {kind}"] += 1
            continue
        assert b"failed authentication" in done.stderr or (kind in HANDSHAKE and done.stderr)
        tally["ended the job"] += 1
        if tally["ended the job"] % 4 == 0:
            sample.job(out).run().expect(REJECTS)
            assert sample.check(out)
            tally["resumed"] += 1
    assert tally["ended the job"] > tally["flips"] / 2
    tell("on the wire", tally)


def test_a_welcome_that_is_flipped_into_a_refusal_ends_the_job(samples, tmp_path):
    agreed = 8 * len(b"\x92\x01\x82\xa6agreed")  # The next bit tells true from false.
    done = flip(samples[0], tmp_path / "out", dice("welcome"), "wire", "Welcome", bit=agreed)
    assert b"welcome was changed on its way" in done.stderr


def test_a_half_result_that_was_wrong_before_it_was_sealed_is_computed_again(samples, tmp_path):
    rng, tally = dice("halves"), Counter()
    for kind, sample in itertools.product(HALVES * size(1, 100), samples):
        done = flip(sample, tmp_path / "out", rng, "memory", kind)
        assert done.returncode == REJECTS, done.stderr
        tally[kind] += 1
    tell("under the seal", tally)


def test_a_rank_whose_half_results_are_always_wrong_ends_the_job(samples, tmp_path):
    rng, out = dice("always"), tmp_path / "out"
    # A rank that is late is passed over, and then the job may succeed.
    runs = (flip(samples[0], out, rng, "memory", "PowerFound", "all") for _ in range(20))
    assert any(b"withheld" in done.stderr for done in runs)


def test_a_planted_flip_that_gets_past_the_seal_is_found(samples, tmp_path):
    rng = dice("planted")

    def flip_answers():
        for _ in range(20):  # The owner may have computed that chunk itself by then.
            flip(samples[0], tmp_path / "out", rng, "memory", "Done")

    with pytest.raises(WrongResult):
        flip_answers()


@pytest.mark.parametrize(
    ("call", "count"),
    [("Isend", size(2, 100)), ("Allgather", size(1, 10)), ("Ialltoall", size(2, 20))],
)
def test_a_flip_in_any_call_of_mpi(samples, tmp_path, call, count):
    rng, tally, out = dice(call), Counter(), tmp_path / "out"
    under = mpirun(2, "-x", f"LD_PRELOAD={BUILD}/tests/libmpi_tap.so")
    while tally["flips"] < count:
        shutil.rmtree(out, ignore_errors=True)
        sample, number = rng.choice(samples), rng.randrange(12) if call == "Isend" else 0
        fault = f"{call} {rng.randrange(2)} {number} {rng.getrandbits(32)}"
        env = {"MPI_TAP": str(tmp_path), "MPI_TAP_FLIP": fault}
        split = rng.choice(["records", "primes"])
        done = sample.job(out).run("--split", split, under=under, env=env)
        sample.check(out)
        tally["flips"] += "flipped\n" in done.stderr
        if done.status != REJECTS:
            assert re.search("^bireme: ", done.expect(FAILED).stderr, re.M)
            tally["ended the job"] += 1
            sample.job(out).run().expect(REJECTS)
        assert sample.check(out)
    tell(f"in MPI_{call}", tally)
