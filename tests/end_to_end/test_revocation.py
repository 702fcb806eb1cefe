"""Nothing holds up a revocation or a stop."""

import contextlib
import datetime
import hashlib
import os
import signal

import pytest
from bireme.v1 import bireme_pb2 as pb
from calls import Code, failure
from cryptography.hazmat.primitives.serialization import PrivateFormat, pkcs12
from deployment import bearer, caller, token_of
from programs import wait_until
from versions import by, sign

KEPT, REVOKED = caller("kept", '"*" = "sign"'), caller("revoked", '"*" = "sign"')


def test_a_stalled_reader_of_the_log(site, key):
    os.mkfifo(pipe := site.folder / "log")
    reader = os.open(pipe, os.O_RDWR | os.O_NONBLOCK)
    site.configure(KEPT + REVOKED)
    with site.serve(under=["sh", "-c", f'exec "$@" 2>{pipe}', "sh"]) as server:
        with contextlib.suppress(BlockingIOError):
            while True:
                os.write(reader, b"x")
        for name in ("one", "two"):
            site.write(f"keys/{name}.pem", key)
            wait_until(lambda name=name: sign(server, name, metadata=bearer("kept")) == by(1, key))
        site.configure(KEPT)
        wait_until(lambda: sign(server, metadata=bearer("revoked")) == Code.UNAUTHENTICATED)
        assert server.stop() == 0
    os.close(reader)


def test_keys_that_are_loading(site, key, new_key):
    encryption = PrivateFormat.PKCS12.encryption_builder().kdf_rounds(200_000).build(b"secret")
    slow = pkcs12.serialize_key_and_certificates(None, new_key.private, None, None, encryption)
    site.write("password", "secret")
    site.write("keys/old.pem", key)
    site.configure('password_file = "password"' + KEPT + REVOKED)
    kept = {"metadata": bearer("kept")}
    with site.serve() as server:
        site.write("keys/.slow/slow", slow)
        for i in range(1, 1001):  # Minutes of work, even on a fast machine.
            os.link(site.folder / "keys/.slow/slow", site.folder / f"keys/.slow/{i}.p12")
        (site.folder / "keys/.slow").rename(site.folder / "keys/slow")
        server.process.send_signal(signal.SIGHUP)
        site.write("keys/web.disabled", "")
        wait_until(lambda: sign(server, **kept) == Code.FAILED_PRECONDITION)
        (site.folder / "keys/old.pem").unlink()
        wait_until(lambda: sign(server, "old", **kept) == Code.NOT_FOUND)
        site.configure('password_file = "password"' + KEPT)
        wait_until(lambda: sign(server, metadata=bearer("revoked")) == Code.UNAUTHENTICATED)
        assert server.stop() == 0
        assert "reloaded; keys" not in server.log()


def expiring(name, expires):
    digest = hashlib.sha256(token_of(name).encode()).hexdigest()
    tokens = f'tokens = [{{ sha256 = "{digest}", expires = {expires} }}]'
    return f'[callers.{name}]\n{tokens}\nrights = {{ web = "sign" }}\n'


def test_a_token_expires_with_no_reload(site, key):
    now = datetime.datetime.now(datetime.UTC)

    def in_zone(zone_hours, **offset):
        zone = datetime.timezone(datetime.timedelta(hours=zone_hours))
        return (now + datetime.timedelta(**offset)).astimezone(zone).isoformat()

    times = {"past": in_zone(9, hours=-1), "future": in_zone(-9, hours=1), "day": "2999-01-01"}
    times["soon"] = in_zone(0, seconds=2)
    site.configure("".join(expiring(name, time) for name, time in times.items()))
    with site.serve() as server:
        assert sign(server, metadata=bearer("future")) == by(1, key)
        assert sign(server, metadata=bearer("day")) == by(1, key)
        request = pb.SignRequest()
        error = failure(server.rpc.Sign, request, Code.UNAUTHENTICATED, metadata=bearer("past"))
        assert "has expired" in error
        wait_until(lambda: sign(server, metadata=bearer("soon")) == Code.UNAUTHENTICATED)
        assert "reloaded" not in server.log()


@pytest.mark.parametrize("expires", ["2030-01-01T00:00:00", '"2030-01-01T00:00:00Z"', "30"])
def test_an_expiry_that_is_no_certain_time_is_refused(site, expires):
    site.configure(expiring("app", expires))
    assert "bireme.toml:3: callers.app.tokens.expires: give a time with its zone" in site.error()
