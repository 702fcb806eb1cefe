"""With no options, a client keeps in flight what its servers ask for."""

import asyncio
import threading

import bireme
import pytest
from bireme.v1 import bireme_pb2 as pb
from calls import sign_batch
from cpp_client import driver
from keys import digest_of
from mock_server import MockServer
from programs import Server

ASKED = 40_960
COUNT = 3 * ASKED


class Asking(MockServer):
    """It holds large batches until it has had as many items at once as it asks for."""

    def __init__(self, items):
        super().__init__(threads=64)
        self._asked, self._held = items, 0
        self._changed = threading.Condition()
        self.most_items, self.batch_sizes = 0, set()

    def SignBatch(self, request, context):
        count = len(request.items)
        with self._changed:
            self._held += count
            self.most_items = max(self.most_items, self._held)
            self.batch_sizes.add(count)
            self._changed.notify_all()
            self._changed.wait_for(
                lambda: count <= 512 or self.most_items >= self._asked, timeout=2
            )
            self._held -= count
        outcomes = [pb.Outcome(output=b"signed")] * count
        return pb.BatchResponse(outcomes=outcomes, items_in_flight=self._asked)


def sign_in_cpp(address):
    with driver(address) as ask:
        return ask(f"many {COUNT}")["signed"]


def sign_in_python(address, **options):
    with bireme.Client(address, **options) as client:
        return len(client.sign_many("web", [b""] * COUNT))


def sign_in_asyncio(address):
    async def sign():
        async with bireme.AsyncClient(address) as client:
            return len(await client.sign_many("web", [b""] * COUNT))

    return asyncio.run(sign())


CLIENTS = pytest.mark.parametrize(
    ("sign", "usual_size"), [(sign_in_cpp, 256), (sign_in_python, 512), (sign_in_asyncio, 512)]
)


@CLIENTS
def test_a_server_with_gpus_gets_as_many_items_as_it_asks_for(sign, usual_size):
    with Asking(ASKED) as server:
        assert sign(server.address) == COUNT
    assert server.most_items == pytest.approx(ASKED, abs=2048)
    assert {usual_size, 2048} <= server.batch_sizes


@CLIENTS
def test_any_other_gets_four_small_batches(sign, usual_size):
    with Asking(0) as server:
        assert sign(server.address) == COUNT
    assert server.batch_sizes == {usual_size}
    assert server.most_items <= 4 * usual_size


def test_options_overrule_the_server():
    with Asking(ASKED) as server:
        assert sign_in_python(server.address, batch_size=480, calls_in_flight=2) == COUNT
    assert server.batch_sizes == {480}
    assert server.most_items <= 2 * 480


def test_the_real_server_asks_for_six_full_batches_if_it_has_a_gpu(key):
    request = sign_batch(key.path.stem, [digest_of(0)])
    with Server("--key-file", key.path, "--engine", "portable") as server:
        assert server.rpc.SignBatch(request).items_in_flight == 0
    with Server(
        "--key-file", key.path, "--engine", "cuda-emulated", "--kernel", "tensor"
    ) as server:
        [info] = server.rpc.ListKeys(pb.ListKeysRequest()).keys
        assert server.rpc.SignBatch(request).items_in_flight == 6 * info.full_batch
