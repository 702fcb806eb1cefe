"""Each stated limit, at its edge and just past it, under caps on memory and CPU time."""

import base64
import gzip
import json
import os
import sys
from pathlib import Path

import pytest
from bireme.v1 import bireme_pb2 as pb
from calls import Code, decrypt_batch, failure
from caps import LIGHT, MEGABYTES, capped, cpu_seconds, passes, refuses, run_timed
from deployment import TLS
from keys import der_element, der_integers
from programs import SANITIZED, Server

MIB = 1 << 20
ITERATIONS = 10_000_000


@pytest.mark.memory
def test_the_caps_stop_a_program_that_passes_them():
    done, _ = run_timed(sys.executable, "-c", f"bytearray({MEGABYTES << 20})")
    assert b"MemoryError" in done.stderr
    with pytest.raises(AssertionError, match="signal"):
        run_timed("sh", "-c", "while :; do :; done", seconds=1)


class TestCalls:
    @pytest.fixture
    def server(self, key):
        # The cap also counts the stacks of gRPC's threads, of which there are some for each core.
        under = ["taskset", "-c", min(os.sched_getaffinity(0)), *capped(megabytes=512)]
        with Server("--key-file", key.path, *LIGHT, under=under) as server:
            yield server
            assert cpu_seconds(server) < (20 if SANITIZED else 2)

    def test_message(self, server, key):
        def of_size(size):
            request = pb.DecryptRequest(
                key="web", ciphertext=bytes(256), scheme={"label": bytes(size)}
            )
            label = bytes(2 * size - request.ByteSize())
            request.scheme.label, request.ciphertext = label, key.encrypt(b"one", label=label)
            assert request.ByteSize() == size
            return request

        assert server.rpc.Decrypt(of_size(4 * MIB)).plaintext == b"one"
        failure(server.rpc.Decrypt, of_size(4 * MIB + 1), Code.RESOURCE_EXHAUSTED)

    def test_batch(self, server):
        assert len(server.rpc.DecryptBatch(decrypt_batch("web", [b""] * 4096)).outcomes) == 4096
        request = decrypt_batch("web", [bytes(256)] * 4097)
        assert "at most 4096" in failure(server.rpc.DecryptBatch, request, Code.INVALID_ARGUMENT)


@pytest.mark.parametrize(
    "pack", [bytes, lambda data: gzip.compress(data, 1)], ids=["plain", "gzip"]
)
@pytest.mark.parametrize(
    ("start", "end"), [('"', '",{}'), ('{"n":"', '","w":"{}"}')], ids=["csv", "json"]
)
def test_record(key, decrypt, pack, start, end):
    end = end.replace("{}", key.encrypt(b"one").hex())

    def with_second_row_of(size):
        row = start.ljust(size - len(end), "n") + end
        return decrypt(pack(f"{start}{end}\r\n{row}\r\n".encode()))

    passes(*with_second_row_of(16 * MIB))
    assert "row 2 is over the limit of 16 MB" in refuses(*with_second_row_of(16 * MIB + 1))


def zstd_frame(content, window, runs=0):
    """RFC 8878, section 3.1.1: the content as it is, and then runs of 128 KiB of one letter."""
    run = (128 << 13 | 2).to_bytes(3, "little") + b"a"
    blocks = (len(content) << 3).to_bytes(3, "little") + content + run * runs + b"\1\0\0"
    return b"\x28\xb5\x2f\xfd\0" + bytes([window]) + blocks


def test_zstd_window(key, decrypt):
    row = key.encrypt(b"one").hex().encode() + b"\n"
    window_of_128_mib = 17 << 3
    passes(*decrypt(zstd_frame(row, window_of_128_mib)))
    for before in (b"", zstd_frame(row * 200, 10 << 3)):
        error = refuses(*decrypt(before + zstd_frame(row, window_of_128_mib + 1)))
        assert "window is over 128 MiB" in error


def test_a_record_that_would_decompress_to_30_gigabytes(key, decrypt):
    row = key.encrypt(b"one").hex().encode() + b"\n"
    assert "limit of 16 MB" in refuses(*decrypt(zstd_frame(row, 17 << 3, runs=250_000)))


def test_key_file(key, new_key, file, decrypt):
    pem = key.path.read_bytes()
    passes("pubkey", "--key-file", file(pem.ljust(MIB)))
    rewrap = ["job", "rewrap", *decrypt("")[2:], "--to"]
    passes(*rewrap, file(new_key.public_pem().ljust(MIB)))
    for command in (["pubkey", "--key-file"], rewrap):
        assert "over 1 MiB" in refuses(*command, file(pem.ljust(MIB + 1)))
        assert "over 1 MiB" in refuses(*command, "/dev/zero")


def test_depth_of_a_keys_json(key, file):
    def nested(depth):
        return file(
            json.dumps(key.jwk())[:-1] + ',"x":' + "[" * (depth - 1) + "]" * (depth - 1) + "}"
        )

    passes("pubkey", "--key-file", nested(16))
    for depth in (17, 500_000):
        assert "nested over 16 deep" in refuses("pubkey", "--key-file", nested(depth))


def test_depth_of_a_jobs_json(decrypt):
    job = decrypt("")
    passes(*job)
    manifest = Path(job[-1]) / "manifest.json"
    rest = manifest.read_text()[1:]

    def nest(depth):
        manifest.write_text('{"x":' + "[" * (depth - 1) + "]" * (depth - 1) + "," + rest)

    nest(16)
    passes(*job)
    for depth in (17, 10_000_000):
        nest(depth)
        assert "manifest.json is damaged" in refuses(*job)


def test_a_deep_checkpoint_is_that_of_no_work(key, decrypt):
    row = key.encrypt(b"one").hex().encode() + b"\n"
    job = decrypt(zstd_frame(row * 200, 10 << 3) + b"damage", "--skip-sample")
    refuses(*job)
    checkpoint = Path(job[-1]) / ".bireme-job/0.json"
    checkpoint.write_text('{"format":1,"checkpoint":' + "[" * 500_000 + "]" * 500_000 + "}")
    assert "zstd data is damaged" in refuses(*job)


def test_a_row_of_any_depth_passes(key, decrypt):
    deep = "[" * 1_000_000 + "]" * 1_000_000
    passes(*decrypt(f'{{"x":{deep},"w":"{key.encrypt(b"one").hex()}"}}\n'))


def sequence(*parts):
    return der_element(0x30, b"".join(parts))


def named(identifier, *parameters):
    return sequence(der_element(6, bytes.fromhex(identifier)), *parameters)


SALT = der_element(4, bytes(16))
PKCS = "2a864886f70d01"


def pbes2(identifier, *costs):
    derivation = named(identifier, sequence(SALT, der_integers(costs)))
    return named(PKCS + "050d", sequence(derivation, named("60864801650304012a", SALT)))


SCHEMES = {
    "pbkdf2": lambda count: pbes2(PKCS + "050c", count),
    "scrypt": lambda count: pbes2("2b06010401da47040b", 128, 1, -(-count // 128)),
    "pkcs12's": lambda count: named(PKCS + "0c0103", sequence(SALT, der_integers([count]))),
}


@pytest.mark.parametrize("scheme", SCHEMES)
def test_iterations(file, scheme):
    def with_count(count):
        return ["pubkey", "--key-file", file(sequence(SCHEMES[scheme](count), SALT))]

    assert "no terminal to ask for its passphrase" in refuses(*with_count(ITERATIONS))
    error = refuses(*with_count(ITERATIONS + 1), "--password-file", file("word"))
    assert "over 10000000 iterations" in error


def test_passphrase(file):
    locked = ["pubkey", "--key-file", file(sequence(SCHEMES["pbkdf2"](1), SALT)), "--password-file"]
    assert "wrong passphrase" in refuses(*locked, file("p" * 1023 + "\r\n"))
    for path in (file("p" * 1024), "/dev/zero"):
        assert "at most 1023 bytes" in refuses(*locked, path)


class TestAServersFiles:
    @pytest.fixture
    def check(self, site):
        site.configure(TLS)
        return ["serve", "--check", "--config", site.config, *LIGHT]

    @pytest.mark.parametrize(
        ("name", "limit"),
        [("bireme.toml", 16), ("server.key", 1), ("server.crt", 4), ("ca.crt", 4)],
    )
    def test_size(self, site, check, name, limit):
        content = (site.folder / name).read_bytes()
        lines = (b"#" * 63 + b"\n") * (limit * MIB // 64)
        site.write(name, (content + lines)[: limit * MIB])
        passes(*check)
        site.write(name, (content + lines)[: limit * MIB + 1])
        assert f"{name}: the file is over {limit} MiB" in refuses(*check)

    def test_iterations_of_the_tls_key(self, site, check):
        der = base64.encodebytes(sequence(SCHEMES["pbkdf2"](ITERATIONS + 1), SALT)).decode()
        label = "ENCRYPTED PRIVATE KEY-----\n"
        site.write("server.key", f"-----BEGIN {label}{der}-----END {label}")
        assert "over 10000000 iterations" in refuses(*check)

    @pytest.mark.parametrize(
        ("line", "part"), [("[{}]", "a"), ("a = {{ b = '#', {} = 1 }}", '"=,\\"#" ')]
    )
    def test_depth_of_a_name(self, site, check, line, part):
        for parts, words in [(16, "no such setting"), (17, "16 parts"), (500_000, "16 parts")]:
            site.configure(line.format(".".join([part] * parts)))
            error = refuses(*check)
            assert "bireme.toml:2: " in error
            assert words in error

    def test_dots_in_texts_and_comments_are_no_depth(self, site, check):
        dots = "." * 20
        texts = f"'{dots}\\', \"\\\"{dots}\", '''{dots}'{dots}'''', \"\"\"\\\n{dots}\"\"\""
        site.configure(f"# it's {dots}\nhttp.public_keys = [{texts}]\n")
        passes(*check)

    def test_depth_of_a_value(self, site, check):
        site.configure("a = " + "[" * 1_000_000)
        assert "this is not TOML" in refuses(*check)
