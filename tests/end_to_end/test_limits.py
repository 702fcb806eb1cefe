"""What a server refuses, and that no load takes it past its bound on memory."""

import itertools
import time

import pytest
from bireme.v1 import bireme_pb2 as pb
from bireme.v1.bireme_pb2_grpc import RsaStub
from calls import Code, decrypt_batch, failure, outcomes, sign_batch
from programs import PATIENCE, Server

MAX_MEGABYTES = 256


@pytest.fixture
def fresh(key):
    """A server of the test's own, which must stay within its memory and still sign at the end."""
    with Server("--key-file", key.path, "--threads", 1) as server:
        yield server
        assert server.peak_megabytes() < MAX_MEGABYTES
        request = pb.SignRequest(key="web", digest=bytes(32))
        deadline = time.monotonic() + PATIENCE
        while (call := server.rpc.Sign.future(request)).code() == Code.RESOURCE_EXHAUSTED:
            assert time.monotonic() < deadline
            time.sleep(0.1)
        assert call.result().signature == key.sign_digest(bytes(32))


def test_a_batch_holds_4096_items_and_no_more(server):
    assert len(server.rpc.SignBatch(sign_batch("web", [b""] * 4096)).outcomes) == 4096
    error = failure(server.rpc.SignBatch, sign_batch("web", [b""] * 4097), Code.INVALID_ARGUMENT)
    assert error == "the batch has 4097 items but at most 4096 are allowed; split it"


def test_a_full_queue_refuses_and_what_it_accepted_is_answered(key):
    with Server("--key-file", key.path, "--threads", 1, "--max-queue", 100) as server:
        request = sign_batch("web", [bytes(32)] * 500)
        calls = [server.rpc.SignBatch.future(request, timeout=PATIENCE) for _ in range(100)]
        assert {call.code() for call in calls} == {Code.OK, Code.RESOURCE_EXHAUSTED}
        for call in calls:
            if call.code() == Code.OK:
                assert outcomes(call.result()) == [key.sign_digest(bytes(32))] * 500
            else:
                assert "try again" in call.details()


@pytest.mark.memory
class TestMemory:
    def test_idle(self, fresh):
        assert fresh.peak_megabytes() < 64

    def test_a_million_empty_items(self, fresh):
        call = fresh.channel.unary_unary("/bireme.v1.Rsa/SignBatch")
        assert "1000000 items" in failure(call, b"\x1a\x00" * 10**6, Code.INVALID_ARGUMENT)

    def test_a_million_unknown_fields(self, fresh):
        call = fresh.channel.unary_unary("/bireme.v1.Rsa/SignBatch")
        failure(call, b"\x7a\x00" * 10**6, Code.INVALID_ARGUMENT)

    def test_a_message_of_300_megabytes(self, fresh):
        request = pb.SignRequest(key="web", digest=bytes(300 * 10**6))
        call = RsaStub(fresh.connect()).Sign.future(request, timeout=PATIENCE)
        assert call.code() in (Code.RESOURCE_EXHAUSTED, Code.UNAVAILABLE)

    @pytest.mark.parametrize(
        ("method", "message", "count"),
        [
            ("Sign", pb.SignRequest(key="web", digest=bytes(32)), 500),
            ("SignBatch", sign_batch("web", [bytes(32)] * 4096), 20),
            ("DecryptBatch", decrypt_batch("web", [bytes(256), bytes(4000000)]), 10),
        ],
        ids=["small calls", "full batches", "large messages"],
    )
    def test_a_flood_from_many_connections(self, fresh, method, message, count):
        path, message = f"/bireme.v1.Rsa/{method}", message.SerializeToString()
        methods = [fresh.connect().unary_unary(path) for _ in range(20)]
        calls = [call.future(message, timeout=3) for call in methods for _ in range(count)]
        expected = {Code.OK, Code.RESOURCE_EXHAUSTED, Code.DEADLINE_EXCEEDED, Code.UNAVAILABLE}
        assert {call.code() for call in calls} <= expected | {Code.CANCELLED}

    def test_many_large_messages_on_one_connection(self, fresh):
        message = decrypt_batch("web", [bytes(256), bytes(4_000_000)]).SerializeToString()
        call = fresh.connect().unary_unary("/bireme.v1.Rsa/DecryptBatch")
        for future in [call.future(message, timeout=3) for _ in range(200)]:
            future.code()

    def test_clients_that_never_read_their_replies(self, fresh):
        # Each item fails at once, with an error far longer than itself.
        request = sign_batch("web", [b""] * 4096)
        streams = [
            RsaStub(fresh.connect()).SignStream(itertools.repeat(request, 200), timeout=5)
            for _ in range(40)
        ]
        time.sleep(4)
        for stream in streams:
            stream.cancel()
