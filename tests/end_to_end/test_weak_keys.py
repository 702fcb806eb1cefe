"""Keys of a sound length that anyone can factor."""

import itertools
import math
import random

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from keys import write_private
from programs import bireme, refusal

E = 65537
SMALL = [n for n in range(2, 1 << 16) if all(n % d for d in range(2, math.isqrt(n) + 1))]
SIEVE = math.prod(SMALL[:1000])


def first_prime(candidates):
    return next(
        n for n in candidates if math.gcd(n, SIEVE) == 1 and n % E != 1 and pow(3, n - 1, n) == 1
    )


def prime_from(start, step=2):
    return first_prime(itertools.count(start | 1, step))


def smooth(rng, offset):
    def product():
        n = 2 * 3**40
        while n.bit_length() < 1026:
            n *= rng.choice(SMALL)
        return n

    return first_prime(product() + offset for _ in itertools.count())


def roca(rng):
    m = math.prod(SMALL[:126])
    multiple = (2**1024 + rng.getrandbits(1024)) // m * m
    return first_prime(itertools.count(multiple + pow(E, rng.getrandbits(200), m), m))


def random_prime(rng, bits):
    return prime_from(rng.getrandbits(bits) | 3 << bits - 2)


def short_exponent(p, q, dp):
    """An e whose inverse is dp modulo p - 1."""
    while math.gcd(dp, p - 1) != 1:
        dp += 2
    e = next(e for e in itertools.count(pow(dp, -1, p - 1), p - 1) if math.gcd(e, q - 1) == 1)
    return p, q, e


# Each takes two sound primes of 1024 bits.
WEAK = {
    "neighbours": ("so close", lambda p, q, rng: (p, prime_from(p + 2))),
    "same start": ("so close", lambda p, q, rng: (p, prime_from(p ^ rng.getrandbits(700)))),
    "same end": (
        "so close",
        lambda p, q, rng: (p, prime_from(q >> 600 << 600 | p % 2**600, 2**600)),
    ),
    "ratio": ("so close", lambda p, q, rng: (p, prime_from(p * 7 // 5))),
    "short": (
        "prime of only 256 bits",
        lambda p, q, rng: (random_prime(rng, 256), random_prime(rng, 1792)),
    ),
    "power of two": ("pattern", lambda p, q, rng: (p, prime_from(2**1024))),
    "p - 1": ("product of small", lambda p, q, rng: (p, smooth(rng, 1))),
    "p + 1": ("product of small", lambda p, q, rng: (p, smooth(rng, -1))),
    "short dp": ("CRT exponents", lambda p, q, rng: short_exponent(p, q, 2**40 + 1)),
    "negative dp": ("CRT exponents", lambda p, q, rng: short_exponent(p, q, p - 2**40)),
    "roca": ("ROCA", lambda p, q, rng: (roca(rng), roca(rng))),
}


def write_key(path, p, q, e=E):
    d = pow(e, -1, math.lcm(p - 1, q - 1))
    public = rsa.RSAPublicNumbers(e, p * q)
    numbers = rsa.RSAPrivateNumbers(p, q, d, d % (p - 1), d % (q - 1), pow(q, -1, p), public)
    pem = numbers.private_key(unsafe_skip_rsa_key_validation=True).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return write_private(path, pem)


@pytest.mark.parametrize("kind", WEAK)
def test_a_key_that_falls_at_once_needs_allow_weak(kind, key, tmp_path):
    reason, make = WEAK[kind]
    sound, rng = key.private.private_numbers(), random.Random(kind)
    numbers = make(sound.p, sound.q, rng)
    path = write_key(tmp_path / "web.pem", *numbers)
    error = refusal("sign", "--key-file", path, "-")
    assert reason in error
    assert "--allow-weak" in error
    assert bireme("sign", "--key-file", path, "--allow-weak", "-")


def test_primes_of_unequal_lengths_are_sound(key, other_key, tmp_path):
    primes = key.private.private_numbers().p, other_key.private.private_numbers().p
    assert bireme("sign", "--key-file", write_key(tmp_path / "web.pem", *primes), "-")
