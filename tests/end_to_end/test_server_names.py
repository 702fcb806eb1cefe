"""Each server of a list shows a certificate for its own host, in every client."""

import signal
import socket

import bireme as python
import pytest
from authority import DNS, LOOPBACK, Identity
from cpp_client import driver
from cryptoki import Error
from deployment import Deployment
from pkcs11_fixtures import host_fixture  # noqa: F401
from programs import BIN, PATIENCE, run, wait_until

TLS = '[tls]\ncertificate = "server.crt"\nkey = "server.key"\n'


class Untrusted(Exception):
    pass


@pytest.fixture(scope="module")
def ca():
    return Identity.root()


def serve(folder, ca, key, name, threads):
    site = Deployment(folder)
    site.write("keys/web.pem", key)
    site.write("ca.crt", ca.chain)
    site.set_certificate(ca.issue(name))
    site.configure(TLS)
    return site.serve("--threads", threads)


def port_of(server):
    return server.address.rpartition(":")[2]


@pytest.fixture(scope="module")
def ports(tmp_path_factory, ca, key):
    """Of a server whose certificate is for localhost, of one for 127.0.0.1, and of none."""
    with (
        serve(tmp_path_factory.mktemp("name"), ca, key, DNS("localhost"), 1) as by_name,
        serve(tmp_path_factory.mktemp("ip"), ca, key, LOOPBACK, 2) as by_ip,
        socket.socket() as closed,
        socket.create_server(("127.0.0.1", 0)) as silent,
    ):
        closed.bind(("127.0.0.1", 0))
        yield {
            "by_name": port_of(by_name),
            "by_ip": port_of(by_ip),
            "closed": closed.getsockname()[1],
            "silent": silent.getsockname()[1],
        }


@pytest.fixture
def ca_file(ca, tmp_path):
    (tmp_path / "ca.crt").write_bytes(ca.chain)
    return tmp_path / "ca.crt"


@pytest.fixture(params=["command", "python", "pkcs11"])
def sign(request, ports, ca_file, host):
    def by_command(address, name):
        flags = ["--server", address, "--ca-file", ca_file, *(["--server-name", name] * bool(name))]
        done = run(BIN / "bireme", "sign", "--key", "web", *flags, "-")
        if b"for another name" in done.stderr:
            raise Untrusted
        assert done.returncode == 0, done.stderr
        return done.stdout

    def by_python(address, name):
        with python.Client(address, ca_file=ca_file, server_name=name, timeout=PATIENCE) as client:
            try:
                return client.sign("web", b"")
            except python.UntrustedServer:
                raise Untrusted from None

    def by_pkcs11(address, name):
        try:
            session = host.open(address, ca_file=ca_file, **({"server_name": name} if name else {}))
        except Error as error:
            raise Untrusted if str(error) == "CKR_TOKEN_NOT_RECOGNIZED" else error from None
        return session.sign(session.key(), b"")

    way = {"command": by_command, "python": by_python, "pkcs11": by_pkcs11}[request.param]
    return lambda address, name=None: way(address.format(**ports), name)


def test_a_certificate_for_another_host_of_the_list_is_refused(sign):
    for address in (
        "localhost:{closed},127.0.0.1:{by_name}",
        "127.0.0.1:{by_name},localhost:{closed}",
        "localhost:{by_ip},127.0.0.1:{by_name}",
    ):
        with pytest.raises(Untrusted):
            sign(address)


def test_a_certificate_for_its_own_host_is_taken_wherever_that_is_listed(sign, key):
    for address in (
        "127.0.0.1:{closed},localhost:{by_name}",
        "localhost:{by_name},127.0.0.1:{closed}",
        "127.0.0.1:{by_name},localhost:{by_name}",
    ):
        assert sign(address) == key.sign(b"")


def test_server_name_stands_for_every_host(sign, key):
    assert sign("localhost:{closed},127.0.0.1:{by_name}", "localhost") == key.sign(b"")
    with pytest.raises(Untrusted):
        sign("127.0.0.1:{by_ip}", "localhost")


def test_a_host_that_never_answers_holds_up_no_other(ports, ca_file, connect, key):
    address = "127.0.0.1:{silent},localhost:{by_name}".format(**ports)
    # Shorter than gRPC's wait for a connection.
    assert connect(address, ca_file=ca_file, timeout=15).sign("web", b"") == key.sign(b"")
    with driver(address, ca_file) as ask:
        assert ask("info")["threads"] == 1


def test_calls_go_to_each_host_and_outlast_one(ports, ca, ca_file, key, connect, tmp_path):
    (tmp_path / "site").mkdir()
    with serve(tmp_path / "site", ca, key, LOOPBACK, 3) as third:
        address = f"localhost:{ports['by_name']},{third.address}"
        client = connect(address, ca_file=ca_file, batch_size=2)
        with driver(address, ca_file) as ask:
            ways = [lambda: client.server_info().threads, lambda: ask("info")["threads"]]
            for way in ways:
                wait_until(lambda way=way: sorted(way() for _ in range(4)) == [1, 1, 3, 3])
            third.stop(signal.SIGKILL)
            assert client.sign_many("web", [b""] * 20) == [key.sign(b"")] * 20
            assert [way() for way in ways * 4] == [1] * 8
