"""How callers are known, and what a reload does to them and to TLS."""

import ssl
import stat
import time

import pytest
from authority import DNS, LOOPBACK, URI, Identity
from bireme.v1 import bireme_pb2 as pb
from calls import Code, Stream, code_of, decrypt_batch, failure, sign_batch
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import BestAvailableEncryption
from deployment import TLS, bearer, caller, repeating
from namespaces import namespaces
from programs import BIN, PATIENCE, Server, output_of, wait_until

INFO = pb.GetServerInfoRequest()
SIGN = pb.SignRequest(key="web", digest=bytes(32))
APP = caller("app", 'web = ["sign", "decrypt"]')
NAMED = """
[callers.by-dns]
dns = ["App.example.com"]
rights.web = "sign"
[callers.by-uri]
uri = ["urn:example:app"]
[callers.by-spiffe]
spiffe = ["spiffe://example.com/app"]
"""
APP_NAME = DNS("app.example.com")


def who(stub, **options):
    done = stub.GetServerInfo.future(INFO, timeout=PATIENCE, **options)
    return done.result().caller if done.code() == Code.OK else done.code()


def served_certificate(server):
    host, port = server.address.split(":")
    return ssl.PEM_cert_to_DER_cert(ssl.get_server_certificate((host, int(port))))


def test_a_certificate_is_known_by_a_name_of_the_right_kind(site):
    site.configure(TLS + NAMED + APP)
    spiffe, issue = URI("spiffe://example.com/app"), site.ca.issue
    middle = issue(common_name="middle", ca=True)
    cases = [
        (issue(DNS("other.example.com"), DNS("app.EXAMPLE.com")), "by-dns"),
        (issue(URI("urn:example:app")), "by-uri"),
        (issue(spiffe, DNS("other.example.com")), "by-spiffe"),
        (middle.issue(APP_NAME), "by-dns"),
        (None, Code.UNAUTHENTICATED),
        (issue(common_name="app.example.com"), Code.UNAUTHENTICATED),
        (issue(URI("app.example.com")), Code.UNAUTHENTICATED),
        (issue(DNS("*.example.com")), Code.UNAUTHENTICATED),
        (issue(URI("spiffe://example.com/app/more")), Code.UNAUTHENTICATED),
        (issue(spiffe, URI("urn:example:second")), Code.UNAUTHENTICATED),
        (issue(spiffe, APP_NAME), Code.UNAUTHENTICATED),  # Two callers.
        (Identity.root().issue(APP_NAME), Code.UNAVAILABLE),
        (issue(APP_NAME, seconds=-60), Code.UNAVAILABLE),
    ]
    with site.serve() as server:
        assert server.banner[-1].endswith("(bireme.v1, Cloud KMS v1; mutual TLS)")
        assert [who(site.stub(identity)) for identity, _ in cases] == [want for _, want in cases]
        # A token decides, even against a good certificate.
        stub = site.stub(issue(APP_NAME))
        assert who(stub, metadata=bearer("app")) == "app"
        assert who(stub, metadata=bearer("wrong")) == Code.UNAUTHENTICATED
        assert who(server.rpc, metadata=bearer("app")) == Code.UNAVAILABLE  # Not TLS.


def test_a_certificate_can_be_required_of_all(site):
    site.configure(TLS + "require_client_certificate = true\n" + APP)
    with site.serve():
        assert who(site.stub(), metadata=bearer("app")) == Code.UNAVAILABLE
        assert who(site.stub(site.ca.issue(APP_NAME)), metadata=bearer("app")) == "app"


def test_tls_with_an_encrypted_rsa_key_an_intermediate_and_tokens_alone(site):
    private = rsa.generate_private_key(65537, 2048)
    identity = site.ca.issue(common_name="middle", ca=True).issue(LOOPBACK, private=private)
    site.write("server.crt", identity.chain)
    site.write("server.key", identity.key(BestAvailableEncryption(b"passphrase")))
    site.configure(TLS.replace('client_ca = "ca.crt"', "") + APP)
    assert "`password_file` under [tls]" in site.error()
    site.write("password", "passphrase\n")
    site.configure(TLS.replace('client_ca = "ca.crt"', 'password_file = "password"') + APP)
    with site.serve():
        assert who(site.stub(), metadata=bearer("app")) == "app"
        assert who(site.stub(site.ca.issue(APP_NAME))) == Code.UNAUTHENTICATED


def test_bad_tls_files_stop_the_start(site):
    site.configure(TLS)
    site.write("server.key", site.ca.key())
    assert "server.crt is not the certificate for" in site.error()
    site.set_certificate(site.ca.issue(LOOPBACK, seconds=-60))
    assert "has expired" in site.error()
    site.set_certificate(site.ca.issue(LOOPBACK))
    site.write("ca.crt", site.ca.chain + site.ca.chain[:200])
    assert "ca.crt: the file holds no certificate, or a damaged one" in site.error()
    (site.folder / "server.key").unlink()
    assert "server.key: No such file" in site.error()


def test_the_servers_certificate_is_renewed_only_together_with_its_key(site):
    site.configure(TLS + APP)
    with site.serve() as server:
        first, second = served_certificate(server), site.ca.issue(LOOPBACK, seconds=10**6)
        stub = site.stub()
        with repeating(lambda: stub.Sign(SIGN, metadata=bearer("app"))):
            site.write("server.crt", second.chain)
            assert "is not the certificate for" in site.reload()
            assert served_certificate(server) == first
            site.write("server.key", second.key())
            wait_until(lambda: served_certificate(server) == second.der)  # With no signal.
        expiry = second.certificate.not_valid_after_utc.timestamp()
        assert site.metric("bireme_tls_certificate_expiry_timestamp_seconds") == expiry


def test_an_open_connection_does_not_outlive_its_ca(site):
    site.configure(TLS + NAMED)
    new_ca = Identity.root("new")
    with site.serve():
        old = site.stub(site.ca.issue(APP_NAME))
        assert who(old) == "by-dns"
        site.write("ca.crt", site.ca.chain + new_ca.chain)
        site.reload()
        new = site.stub(new_ca.issue(APP_NAME))
        assert (who(old), who(new)) == ("by-dns", "by-dns")
        site.write("ca.crt", new_ca.chain)
        site.write("server.key", "a bad file that must not hold up the other")
        site.reload()
        assert (who(old), who(new)) == (Code.UNAUTHENTICATED, "by-dns")


def test_an_open_connection_does_not_outlive_its_certificate(site):
    site.configure(TLS + NAMED)
    with site.serve():
        seconds = 2
        while who(stub := site.stub(site.ca.issue(APP_NAME, seconds=seconds))) != "by-dns":
            seconds *= 2  # The machine is slow.
        time.sleep(seconds + 0.1)
        assert "expired" in failure(stub.GetServerInfo, INFO, Code.UNAUTHENTICATED)


@pytest.mark.parametrize("call", ["SignStream", "DecryptStream"])
def test_an_open_stream_loses_its_right_and_then_its_caller(site, key, call):
    request = {
        "SignStream": sign_batch("web", [bytes(32)]),
        "DecryptStream": decrypt_batch("web", [key.encrypt(b"x")]),
    }[call]
    site.configure(APP)
    with site.serve() as server:
        stream = Stream(getattr(server.rpc, call), metadata=bearer("app"))
        assert stream.ask(request).outcomes[0].output
        site.configure(caller("app", 'web = "read"'))
        site.reload()
        assert code_of(stream.ask(request).error) == Code.PERMISSION_DENIED
        site.configure(APP)
        site.reload()
        assert stream.ask(request).outcomes[0].output
        site.configure(caller("another", ""))
        site.reload()
        stream.send(request)
        assert stream.replies.code() == Code.UNAUTHENTICATED
        stream.close()


def test_a_reload_turns_authentication_on_but_never_off(site):
    with site.serve() as server:
        assert who(server.rpc) == ""
        site.configure(APP)
        site.reload()
        assert who(server.rpc) == Code.UNAUTHENTICATED

        for damage in (lambda: site.write("bireme.toml", ""), site.config.unlink):
            damage()
            assert "not reloaded" in site.reload()
            assert who(server.rpc) == Code.UNAUTHENTICATED
            assert who(server.rpc, metadata=bearer("app")) == "app"

        site.configure("")
        assert "every call is refused" in site.reload()
        assert who(server.rpc) == who(server.rpc, metadata=bearer("app")) == Code.UNAUTHENTICATED


def test_a_reload_never_turns_tls_off(site):
    site.configure(TLS + APP)
    with site.serve() as server:
        site.configure(APP)
        assert "only a restart changes whether [tls] is used" in site.reload()
        assert who(site.stub(), metadata=bearer("app")) == "app"
        assert who(server.rpc, metadata=bearer("app")) == Code.UNAVAILABLE


def test_a_bad_key_file_does_not_hold_up_a_revocation(site):
    site.configure(APP + caller("leaver", 'web = "sign"'))
    with site.serve() as server:
        assert "can use the keys" not in server.log()
        site.write("keys/broken.pem", "not a key")
        site.configure(APP)
        site.reload()
        assert who(server.rpc, metadata=bearer("leaver")) == Code.UNAUTHENTICATED


@pytest.mark.parametrize("address", ["0.0.0.0:7443", "[::]:7443", "192.0.2.1:7443"])
def test_beyond_loopback_it_needs_both_tls_and_callers(site, address):
    for text in ("", TLS, APP):
        site.configure(text)
        assert "without TLS and callers" in site.error("--listen", address)
    site.configure(TLS + APP)
    assert f"it would serve {address}" in site.check("--listen", address)


def test_it_serves_every_address_in_a_network_of_its_own(site, key):
    site.configure(TLS + NAMED)
    client = site.ca.issue(APP_NAME)
    site.write("client.crt", client.chain)
    site.write("client.key", client.key())
    script = """set -e; cd "$1"; ip link set lo up; ip address add 192.0.2.1/32 dev lo; mkfifo out
        "$0" serve --config bireme.toml --listen 0.0.0.0:7443 >out &
        grep -q listening out
        "$0" sign --server 192.0.2.1:7443 --server-name 127.0.0.1 --key web --ca-file ca.crt \
            --cert-file client.crt --cert-key-file client.key /dev/null"""
    signature = output_of(*namespaces("--net"), "sh", "-c", script, BIN / "bireme", site.folder)
    assert signature == key.sign(b"")


def test_with_callers_a_unix_socket_is_open_to_other_users(site, tmp_path_factory):
    path = tmp_path_factory.mktemp("s") / "socket"
    site.configure(APP)
    with Server("--config", site.config, listen=f"unix:{path}") as server:
        assert stat.S_IMODE(path.stat().st_mode) == 0o666
        assert who(server.rpc) == Code.UNAUTHENTICATED
        assert who(server.rpc, metadata=bearer("app")) == "app"


@pytest.mark.parametrize(
    ("policies", "method"),
    [
        ('[keys.web]\npolicy = ["sign", "raw"]', "raw"),
        ('[keys.web]\npolicy = ["decrypt-oaep", "raw"]', "raw"),
        ('[keys.web]\npolicy = ["sign-pss", "decrypt-pkcs1"]', "decrypt-pkcs1"),
        ('[keys.alias]\nfile = "keys/web.pem"\npolicy = ["raw"]', "raw"),
    ],
)
def test_no_key_lets_one_purpose_do_the_work_of_another(site, policies, method):
    callers = caller("app", '"*" = ["sign", "decrypt", "raw"]')
    site.configure(policies + callers)
    assert f"give {method} a key of its own" in site.error()

    site.configure(callers)
    with site.serve() as server:
        site.configure(policies + callers)
        assert f"give {method} a key of its own" in site.reload()
        keys = server.rpc.ListKeys(pb.ListKeysRequest(), metadata=bearer("app")).keys
        assert all(method not in key.methods for key in keys)
