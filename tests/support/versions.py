"""Finding out which version of a key a server signs with."""

import hashlib

from bireme.v1 import bireme_pb2 as pb
from calls import Code
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    PrivateFormat,
    PublicFormat,
)
from keys import digest_of

DIGEST = digest_of(1)


def sign(server, name="web", **options):
    """The version and the signature, or the code of the refusal."""
    done = server.rpc.Sign.future(pb.SignRequest(key=name, digest=DIGEST), **options)
    if done.code() != Code.OK:
        return done.code()
    return done.result().key_version, done.result().signature


def by(number, key):
    return number, key.sign_digest(DIGEST)


def encrypted(key, passphrase):
    encryption = BestAvailableEncryption(passphrase.encode())
    return key.private.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, encryption)


def fingerprint(key):
    spki = key.private.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    return hashlib.sha256(spki).hexdigest()


def problems(server):
    return server.rpc.GetServerInfo(pb.GetServerInfoRequest()).reload_problems
