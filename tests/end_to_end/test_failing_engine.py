"""A server whose engine goes wrong while it runs."""

import re
import urllib.error
import urllib.request

import grpc
import pytest
from bireme.v1 import bireme_pb2 as pb
from programs import BIN, BUILD, Server, bireme, run, wait_until

MOST_FAILURES = 16
REQUEST = pb.SignRequest(key="web", digest=bytes(32))


@pytest.fixture
def fault(tmp_path):
    return tmp_path / "fault"


@pytest.fixture
def server(tmp_path, fault):
    bireme("keygen", "--out", tmp_path / "web.pem")
    config = tmp_path / "bireme.toml"
    config.write_text('version = 1\n[keys.web]\nfile = "web.pem"\n')
    with Server(config, fault, program=(BUILD / "tests/failing-server",)) as running:
        yield running


def page(server, path):
    address = next(line.split()[1] for line in server.banner if line.startswith("http "))
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(f"http://{address}{path}") as reply:
            return reply.read().decode()
    except urllib.error.HTTPError as error:
        with error:
            return error.read().decode()


def metric(server, name):
    return float(re.search(rf"^{name} (\S+)$", page(server, "/metrics"), re.M)[1])


def healthy(server):
    return run(BIN / "bireme", "status", "--health", "--server", server.address).returncode == 0


def failure(server):
    with pytest.raises(grpc.RpcError) as raised:
        server.rpc.Sign(REQUEST)
    return raised.value


def test_an_engine_that_keeps_failing_is_taken_out_of_service(server, fault):
    assert healthy(server)
    fault.touch()
    for _ in range(MOST_FAILURES):
        assert metric(server, "bireme_engine_in_service") == 1
        assert failure(server).code() == grpc.StatusCode.INTERNAL
    fault.unlink()

    refused = failure(server)
    assert refused.code() == grpc.StatusCode.UNAVAILABLE
    assert "out of service" in refused.details()
    assert metric(server, "bireme_engine_in_service") == 0
    assert metric(server, "bireme_failed_checks_total") == MOST_FAILURES
    assert page(server, "/readyz") == "not serving\n"
    wait_until(lambda: not healthy(server))
    assert server.log().count("out of service") == 1


def test_an_engine_that_seldom_fails_stays_in_service(server, fault):
    for _ in range(MOST_FAILURES + 1):
        fault.touch()
        assert failure(server).code() == grpc.StatusCode.INTERNAL
        fault.unlink()
        assert len({server.rpc.Sign(REQUEST).signature for _ in range(4)}) == 1
    assert metric(server, "bireme_engine_in_service") == 1
    assert page(server, "/readyz") == "serving\n"
