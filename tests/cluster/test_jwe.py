"""A JWE's header is authenticated with its content, so a job must leave it true."""

import base64
import json

import pytest
from cryptography.hazmat.primitives.asymmetric import padding
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from jobs import b64url, secret
from keys import oaep


def make_jwe(key, algorithm, scheme):
    header = b64url(json.dumps({"alg": algorithm, "enc": "A256GCM"}).encode())
    sealed = AESGCM(secret(1)).encrypt(bytes(12), b"content" * 999, header.encode())
    parts = (key.public.encrypt(secret(1), scheme), bytes(12), sealed[:-16], sealed[-16:])
    return ".".join([header, *map(b64url, parts)])


def test_a_jwe_decrypts_to_its_key_and_keeps_its_hash(job, key, other_key, to):
    schemes = {"RSA-OAEP": oaep("sha1"), "RSA-OAEP-256": oaep(), "RSA1_5": padding.PKCS1v15()}
    jwes = [make_jwe(key, *entry) for entry in schemes.items()]
    done = job("decrypt", "\n".join(jwes)).expect(3)
    assert done.output().decode() == (b64url(secret(1)) + "\n") * 2 + "\n"
    assert "needs --padding pkcs1" in done.rejects[0][2]
    assert job("decrypt", jwes[2], "--padding", "pkcs1").output().decode() == b64url(secret(1))

    moved = job("rewrap", "\n".join(jwes), *to).expect(3).output().decode().split()
    for old, new, scheme in zip(jwes[:2], moved, schemes.values(), strict=False):
        header, wrapped, *rest = new.split(".")
        assert ".".join([header, old.split(".")[1], *rest]) == old
        assert other_key.private.decrypt(base64.urlsafe_b64decode(wrapped), scheme) == secret(1)
    for change in (["--to-hash", "sha256"], ["--to-mgf1-hash", "sha256"], ["--to-label", "00"]):
        assert "header forbids a change" in job("rewrap", jwes[0], *to, *change).refusal()


def in_json(jwe, place):
    """RFC 7516, section 7.2.2, with "alg" in one of its three headers; or the same as a table."""
    header, wrapped, iv, ciphertext, tag = jwe.split(".")
    members = {"ciphertext": ciphertext, "encrypted_key": wrapped, "iv": iv, "tag": tag}
    if place in ("protected", "table"):
        members["protected"] = header
    else:
        members[place] = json.loads(base64.urlsafe_b64decode(header + "=="))
        members["protected"] = b64url(b'{"enc":"A256GCM"}')
    if place == "table":
        return ",".join(members) + "\n" + ",".join(members.values()) + "\n"
    return json.dumps(members) + "\n"


@pytest.mark.parametrize("place", ["protected", "header", "unprotected", "table"])
def test_a_jwe_in_json_has_the_guards_of_a_compact_one(job, key, other_key, to, place):
    old = in_json(make_jwe(key, "RSA1_5", padding.PKCS1v15()), place)
    done = job("rewrap", old, "--padding", "pkcs1", "--plaintext-length", 32, *to)
    assert "forbids a change from RSA1_5" in done.unpublished()

    jwe = make_jwe(key, "RSA-OAEP", oaep("sha1"))
    old = in_json(jwe, place)
    for change in (["--to-hash", "sha256"], ["--to-label", "00"]):
        done = job("rewrap", old, "--hash", "sha1", *to, *change)
        assert "forbids a change of hash or label" in done.unpublished()
    before, after = old.split(jwe.split(".")[1])
    moved = job("rewrap", old, *to).expect().output().decode()
    wrapped = base64.urlsafe_b64decode(moved.removeprefix(before).removesuffix(after))
    assert other_key.private.decrypt(wrapped, oaep("sha1")) == secret(1)


def test_other_json_with_such_names_is_no_jwe(job, pairs, to):
    row = {"encrypted_key": pairs[0][0].hex(), "protected": "yes", "header": {"alg": "AES"}}
    job("rewrap", json.dumps(row), *to, "--to-hash", "sha512").expect()
