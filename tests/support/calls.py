"""Shorthand for the messages of bireme.v1."""

import queue

import grpc
import pytest
from bireme.v1 import bireme_pb2 as pb
from programs import PATIENCE

Code = grpc.StatusCode


def sign_batch(key, digests, **scheme):
    items = [{"digest": digest} for digest in digests]
    return pb.SignBatchRequest(key=key, scheme=scheme, items=items)


def decrypt_batch(key, ciphertexts, **scheme):
    items = [{"ciphertext": ciphertext} for ciphertext in ciphertexts]
    return pb.DecryptBatchRequest(key=key, scheme=scheme, items=items)


def code_of(error):
    return next(code for code in Code if code.value[0] == error.code)


def outcomes(reply):
    """For each item its output, or its error's code."""
    return [o.output if o.HasField("output") else code_of(o.error) for o in reply.outcomes]


def failure(method, request, code, **options):
    """Returns a call's error message, having checked its code."""
    with pytest.raises(grpc.RpcError) as raised:
        method(request, **{"timeout": PATIENCE, **options})
    assert raised.value.code() == code, raised.value.details()
    return raised.value.details()


class Stream:
    """A stream that stays open between requests."""

    def __init__(self, method, **options):
        self._requests = queue.SimpleQueue()
        self.replies = method(iter(self._requests.get, None), **{"timeout": PATIENCE, **options})

    def send(self, request):
        self._requests.put(request)

    def ask(self, request):
        self.send(request)
        return next(self.replies)

    def close(self):
        self._requests.put(None)
