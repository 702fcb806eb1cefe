"""Servers with TLS, from `bireme certs`, and what `bireme status` says of them."""

import json

import grpc
from programs import BIN, PATIENCE, Server, bireme, run


class Trial:
    """A folder from `bireme certs`."""

    def __init__(self, folder, *arguments):
        self.folder = folder
        self.printed = bireme("certs", "--out", folder, *arguments).decode()
        self.config = folder / "bireme.toml"
        self.ca = folder / "ca.crt"

    def pair(self, name="client"):
        return self.folder / f"{name}.crt", self.folder / f"{name}.key"

    def flags(self, caller="client"):
        certificate, key = self.pair(caller)
        return ["--ca-file", self.ca, "--cert-file", certificate, "--cert-key-file", key]

    def add_token(self, caller, rights='{ web = ["sign"] }'):
        """Adds a caller, and returns its token's file."""
        path = self.folder / f"{caller}.token"
        line = bireme("token", "--out", path).decode()
        with self.config.open("a") as config:
            config.write(f"\n[callers.{caller}]\n{line}rights = {rights}\n")
        return path

    def edit(self, old, new):
        assert old in self.config.read_text()
        self.config.write_text(self.config.read_text().replace(old, new))

    def serve(self, key, *arguments, **options):
        return Server("--config", self.config, "--key-file", key.path, *arguments, **options)

    def channel(self, address, *options):
        certificate, key = (path.read_bytes() for path in self.pair())
        credentials = grpc.ssl_channel_credentials(self.ca.read_bytes(), key, certificate)
        return grpc.secure_channel(address, credentials, [("grpc.enable_http_proxy", 0), *options])


def status(address, *arguments, **options):
    """The exit status of `bireme status`, and what it says of each server."""
    command = ["status", "--json", "--timeout", PATIENCE, "--server", address, *arguments]
    done = run(BIN / "bireme", *command, **options)
    assert done.stdout, done.stderr.decode()
    report = json.loads(done.stdout)
    assert report["serving"] == all(s["health"] == "serving" for s in report["servers"])
    return done.returncode, report["servers"]
