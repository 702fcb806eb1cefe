"""`job rewrap` encrypts to the key that the user meant, and says which that is."""

import hashlib
import math

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from jobs import lines
from keys import Key, oaep
from programs import openssl


@pytest.fixture
def rewrap(job, pairs, tmp_path):
    """Re-wraps the first of `pairs` to a file with this content."""

    def run(target, *options):
        (tmp_path / "target").write_bytes(target)
        return job("rewrap", lines([pairs[0][0]]), "--to", tmp_path / "target", *options)

    return run


def certificate(key, name, *extensions, issuer=None):
    """`issuer` is a key, and the file of its certificate."""
    words = ["req", "-x509", "-subj", f"/CN={name}", "-key", key.path]
    words += [word for extension in extensions for word in ("-addext", extension)]
    return openssl(*words, *(["-CAkey", issuer[0].path, "-CA", issuer[1]] if issuer else []))


@pytest.fixture(scope="module")
def chain(new_key, other_key, tmp_path_factory):
    """The certificates of a root, of an intermediate, and of `new_key`."""
    folder = tmp_path_factory.mktemp("chain")
    middle = Key.generate(folder / "middle.pem")
    (folder / "root").write_bytes(root := certificate(other_key, "root"))
    (folder / "middle").write_bytes(certificate(middle, "mid", issuer=(other_key, folder / "root")))
    end = "basicConstraints=CA:FALSE"
    leaf = certificate(new_key, "leaf", end, issuer=(middle, folder / "middle"))
    return root, (folder / "middle").read_bytes(), leaf


def test_each_form_is_taken_and_named(rewrap, new_key, pairs, chain):
    root, middle, leaf = chain
    der = openssl("pkey", "-in", new_key.path, "-pubout", "-outform", "DER")
    own = certificate(new_key, "own")
    for target, subject in (
        (der, "no certificate"),
        (openssl("rsa", "-in", new_key.path, "-RSAPublicKey_out"), "no certificate"),
        (own, "certificate CN=own"),
        (openssl("x509", "-outform", "DER", stdin=own), "certificate CN=own"),
        (certificate(new_key, "a", "keyUsage=keyEncipherment"), "certificate CN=a"),
        (root + middle + leaf, "certificate CN=leaf"),
        (middle + leaf + root + leaf, "certificate CN=leaf"),
        (new_key.public_pem() + leaf + middle, "certificate CN=leaf"),
    ):
        done = rewrap(target).expect()
        assert new_key.private.decrypt(*done.values(), oaep()) == pairs[0][1]
        assert f"SHA-256 {hashlib.sha256(der).hexdigest()}, {subject}\n" in done.stderr


def public_pem(n):
    key = rsa.RSAPublicNumbers(65537, n).public_key()
    return key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)


def test_an_unfit_one_is_refused(rewrap, key, new_key, other_key, chain):
    root, middle, leaf = chain
    prime = 2**2203 - 1
    for target, cause in (
        (b"nonsense", "neither a public key"),
        (new_key.public_pem() + other_key.public_pem(), "several unrelated keys"),
        (root + leaf, "several unrelated keys"),
        (middle + root, "CN=mid is an intermediate authority's"),
        (certificate(new_key, "s", "keyUsage=digitalSignature"), "CN=s has a key usage"),
        (certificate(new_key, "ca", "keyUsage=keyCertSign"), "forbids encryption"),
        (public_pem(prime), "is a prime"),
        (public_pem(new_key.private.private_numbers().p ** 3), "is a prime"),
        (public_pem(3 * prime), "small factor 3"),
        (public_pem(1048573 * new_key.n), "small factor 1048573"),
        (key.public_pem(), "the same key as --key-file, with the same scheme"),
        (certificate(key, "old"), "the same key"),
    ):
        done = rewrap(target)
        assert cause in done.refusal()
        assert not done.out.exists()


def test_the_old_key_with_a_new_scheme_is_taken(rewrap, key, pairs):
    done = rewrap(key.public_pem(), "--to-label", "01").expect()
    assert key.private.decrypt(*done.values(), oaep(label=b"\1")) == pairs[0][1]


def test_a_target_with_the_roca_flaw_is_refused(rewrap):
    m = math.prod(p for p in range(2, 702) if all(p % d for d in range(2, p)))

    def flawed_prime(exponent):
        start = 2**1024 // m * m + pow(65537, exponent, m)
        return next(p for p in range(start, 2 * start, m) if pow(2, p - 1, p) == 1)

    public = rsa.RSAPublicNumbers(65537, flawed_prime(1001) * flawed_prime(2002)).public_key()
    pem = public.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    assert "ROCA" in rewrap(pem).refusal()
    rewrap(pem, "--allow-weak-target").expect()


def test_a_weak_source_does_not_permit_a_weak_target(rewrap, tmp_path):
    weak = Key.generate(tmp_path / "weak.pem", 1024).public_pem()
    assert "--allow-weak-target" in rewrap(weak, "--allow-weak").refusal()
    assert "1024 bits, fewer than the 2048" in rewrap(weak, "--allow-weak-target").expect().stderr
