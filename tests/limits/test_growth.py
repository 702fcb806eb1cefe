"""Ten times the input takes at most ten times the CPU time. A cost that grew as the square would
take a hundred times."""

import base64
import gzip
import json

import pytest
from calls import sign_batch
from caps import LIGHT, cpu_seconds, passes, run_timed
from deployment import caller
from programs import Server

pytestmark = pytest.mark.memory

NOISE = 2


def growth(cost, size):
    """Noise only adds time, so a ratio that is too high is measured again."""
    small, large = cost(size), cost(10 * size)
    for _ in range(2):
        if large > 10 * small:
            large = min(large, cost(10 * size))
    print(f"{size}: {small:.3f} s, {10 * size}: {large:.3f} s, {large / small:.1f} times")
    return large / small


def assert_linear(cost, size):
    assert growth(cost, size) <= 10 * NOISE


def test_a_planted_square_is_found():
    def cost(size):
        return run_timed("awk", f"BEGIN {{ for (i = 0; i < {size} * {size}; ++i); }}")[1]

    with pytest.raises(AssertionError, match="growth"):
        assert_linear(cost, 700)


# The size, the job's exit status, and what follows a first row, "1,<ciphertext>".
TABLES = {
    "ciphertexts": (20, 0, lambda c, n: f"2,{c}\n" * n),
    "nulls": (100_000, 0, lambda c, n: "2,\n" * n),
    "rejects": (20_000, 3, lambda c, n: "2,bad\n" * n),
    "stray quotes": (20_000, 3, lambda c, n: '"2,\n' * n),
    "lines in quotes": (300_000, 0, lambda c, n: '"' + '""\n' * n + f'",{c}\n'),
    "quoted fields": (300_000, 0, lambda c, n: f"2,{c}" + ',""' * n + "\n"),
    "backslashes": (500_000, 3, lambda c, n: "2," + "\\" * 2 * n + "\n"),
    "digits in lines": (20_000, 0, lambda c, n: '"' + "0123456789abcdef\n" * n + '",\n'),
    "blanks": (1_000_000, 0, lambda c, n: '"2"' + " " * n + ",\n"),
}
# The same for JSON Lines.
OBJECTS = {
    "objects": (30_000, 0, lambda c, n: '{"w":null}\n' * n),
    "members": (5_000, 0, lambda c, n: json.dumps(dict.fromkeys(range(n))) + "\n"),
    "escapes": (100_000, 0, lambda c, n: '{"n":"' + '\\\\"' * n + '"}\n'),
}


@pytest.mark.parametrize("name", [*TABLES, *OBJECTS])
def test_a_jobs_input(key, decrypt, name):
    size, status, rest = (TABLES | OBJECTS)[name]
    c = key.encrypt(b"one").hex()
    first = f"1,{c}\n" if name in TABLES else f'{{"w":"{c}"}}\n'
    assert_linear(
        lambda n: passes(*decrypt(first + rest(c, n), "--max-rejects", "100%"), status=status), size
    )


def test_members_of_a_gzip_file(key, decrypt):
    first, null = gzip.compress(f"{key.encrypt(b'one').hex()}\n".encode()), gzip.compress(b"\n")
    assert_linear(lambda n: passes(*decrypt(first + null * n)), 20_000)


def test_files_of_a_job(decrypt, file):
    assert_linear(lambda n: passes(*decrypt("", *(file("\n") for _ in range(n)))), 10)


KEY_FILES = {
    "pem blocks": lambda key, n: "-----BEGIN A-----AA-----END " * (n // 30) + key.path.read_text(),
    "json strings": lambda key, n: json.dumps(key.jwk() | {"x": [""] * (n // 5)}),
    "a jwk set": lambda key, n: json.dumps({"keys": [{}] * (n // 5) + [key.jwk()]}),
    "base64": lambda key, n: base64.b64encode(
        base64.b64encode(key.path.read_bytes().ljust(n // 2))
    ),
}


@pytest.mark.parametrize("name", KEY_FILES)
def test_a_key_file(key, file, name):
    assert_linear(lambda n: passes("pubkey", "--key-file", file(KEY_FILES[name](key, n))), 100_000)


def test_callers_in_a_configuration(site):
    def cost(count):
        site.configure("".join(caller(f"c{i}", 'web = "sign"') for i in range(count)))
        return passes("serve", "--check", "--config", site.config, *LIGHT)

    assert_linear(cost, 1000)


def test_items_of_a_batch(key):
    with Server("--key-file", key.path, *LIGHT) as server:

        def cost(count):
            before = cpu_seconds(server)
            reply = server.rpc.SignBatch(sign_batch("web", [bytes(32)] * count))
            assert all(outcome.output for outcome in reply.outcomes)
            return cpu_seconds(server) - before

        assert_linear(cost, 40)
