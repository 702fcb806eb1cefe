"""Ciphertexts under a 2048-bit key, each with one thing wrong (RFC 8017, 7.1.2 and 7.2.2)."""

import hashlib

MESSAGE = bytes(range(32))


def masked(data, seed):
    mask = b"".join(hashlib.sha256(seed + i.to_bytes(4)).digest() for i in range(8))
    return bytes(x ^ y for x, y in zip(data, mask, strict=False))


def oaep(key, rng, first=0, label=b"", rest=b"\1" + MESSAGE):
    """With the defaults it is sound."""
    seed = rng.randbytes(32)
    data = masked(hashlib.sha256(label).digest() + rest.rjust(191, b"\0"), seed)
    return key.encrypt_block(bytes([first]) + masked(seed, data) + data)


def pkcs1(key, rng, start=b"\0\2", rest=b"\0" + MESSAGE):
    """With the defaults it is sound."""
    fill = bytes(rng.randint(1, 255) for _ in range(254 - len(rest)))
    return key.encrypt_block(start + fill + rest)


def of_any_padding(key, rng):
    return {
        "zero": bytes(256),
        "one": (1).to_bytes(256),
        "n - 1": (key.n - 1).to_bytes(256),
        "a factor of n": key.private.private_numbers().p.to_bytes(256),
        "noise": rng.randrange(key.n).to_bytes(256),
    }


def beyond_the_modulus(key):
    return {"n": key.n.to_bytes(256), "all ones": b"\xff" * 256}


def bad_oaep(key, rng):
    return of_any_padding(key, rng) | {
        "first byte": oaep(key, rng, first=1),
        "label": oaep(key, rng, label=b"x"),
        "no separator": oaep(key, rng, rest=b""),
        "wrong separator": oaep(key, rng, rest=b"\2" + MESSAGE),
        "hash": key.encrypt(MESSAGE, hash="sha1"),
        "MGF1 hash": key.encrypt(MESSAGE, mgf1_hash="sha1"),
        "v1.5": pkcs1(key, rng),
    }


def bad_pkcs1(key, rng):
    return of_any_padding(key, rng) | {
        "first byte": pkcs1(key, rng, start=b"\1\2"),
        "block type": pkcs1(key, rng, start=b"\0\1"),
        "no separator": pkcs1(key, rng, rest=b""),
        "short fill": pkcs1(key, rng, rest=bytes(247)),
    }


def wrong_lengths(key, rng):
    sound = oaep(key, rng)
    return {"empty": b"", "short": sound[1:], "long": sound + b"\0", "far too long": sound * 40}
