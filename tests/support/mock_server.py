"""A server whose answers a test chooses."""

from concurrent.futures import ThreadPoolExecutor

import grpc
from bireme.v1 import bireme_pb2_grpc
from grpc_health.v1 import health, health_pb2_grpc


class MockServer(bireme_pb2_grpc.RsaServicer):
    """A stand-in for bireme without TLS, for the length of a `with` block."""

    def __init__(self, host="127.0.0.1", threads=8):
        self._health = health.HealthServicer()
        self.set_health("SERVING")
        self._server = grpc.server(ThreadPoolExecutor(threads))
        bireme_pb2_grpc.add_RsaServicer_to_server(self, self._server)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        self.address = f"{host}:{self._server.add_insecure_port(f'{host}:0')}"

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *error):
        self._server.stop(None).wait()

    def set_health(self, name):
        self._health.set("bireme.v1.Rsa", name)
