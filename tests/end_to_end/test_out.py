"""What --out replaces, how, and what it never replaces."""

import datetime
import hashlib
import json
import os
import shlex
import tomllib

import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    NoEncryption,
    PrivateFormat,
    pkcs12,
)
from programs import BIN, bireme, openssl, refusal, run


class Command:
    def __init__(self, name, key, folder):
        self.is_secret = name != "sign"
        self.input = folder.parent / f"{folder.name}.input"
        self.input.write_bytes(key.encrypt(b"secret") if name == "decrypt" else b'{"sub":"a"}')
        self.start = [name, "--key-file", key.path]
        self.words = [*self.start, self.input]
        self.result = bireme(*self.words)


@pytest.fixture(params=["sign", "decrypt", "jwt"])
def command(request, key, tmp_path):
    return Command(request.param, key, tmp_path)


def shell(words, rest, folder):
    line = shlex.join(str(word) for word in (BIN / "bireme", *words))
    return run("env", "-C", folder, "bash", "-o", "pipefail", "-c", f"{line} {rest}")


def test_a_file_is_replaced_by_a_new_one(command, tmp_path):
    out = tmp_path / "out"
    out.write_bytes(b"old")
    out.chmod(0o664)
    with out.open("rb") as reader:
        bireme(*command.words, "--out", out)
        assert reader.read() == b"old"
    assert out.read_bytes() == command.result
    assert out.stat().st_mode & 0o777 == (0o600 if command.is_secret else 0o664)
    assert list(tmp_path.iterdir()) == [out]


def test_a_write_that_fails_keeps_the_old_file(command, tmp_path):
    out = tmp_path / "out"
    out.write_bytes(b"old")
    done = run("prlimit", "--fsize=2", BIN / "bireme", *command.words, "--out", out)
    assert (done.returncode, b"File too large" in done.stderr) == (1, True)
    assert (list(tmp_path.iterdir()), out.read_bytes()) == ([out], b"old")


def test_standard_input_is_never_replaced(command, tmp_path):
    content = command.input.read_bytes()
    (tmp_path / "doc").write_bytes(content)
    (tmp_path / "link").symlink_to("doc")
    for out in ("doc", "link", "/dev/stdin"):
        done = shell(command.start, f"- --out {out} < doc", tmp_path)
        assert (done.returncode, b"standard input" in done.stderr) == (1, True)
    assert (tmp_path / "doc").read_bytes() == content


def test_streams_and_links_are_written_through(command, tmp_path):
    def written(rest):
        done = shell(command.words, rest, tmp_path)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert written("--out /dev/stdout") == written("--out >(cat)") == command.result
    assert written("--out /dev/null") == b""
    os.mkfifo(tmp_path / "pipe")
    assert written("--out pipe & cat pipe") == command.result
    (tmp_path / "log").write_bytes(b"before ")
    written("--out /dev/stdout >> log")
    assert (tmp_path / "log").read_bytes() == b"before " + command.result

    (tmp_path / "inner").mkdir()
    (tmp_path / "inner/link").symlink_to("../target")
    for _ in ("absent", "present"):
        written("--out inner/link")
        assert (tmp_path / "inner/link").is_symlink()
        assert (tmp_path / "target").read_bytes() == command.result
    assert "Is a directory" in refusal(*command.words, "--out", tmp_path / "inner")
    assert "No space" in refusal(*command.words, "--out", "/dev/full")


def private_keys(key):
    plain, locked = NoEncryption(), BestAvailableEncryption(b"x")
    curve = ec.generate_private_key(ec.SECP256R1())
    edwards = ed25519.Ed25519PrivateKey.generate()
    pem = key.path.read_text()
    return [
        pem.encode(),
        pem.encode("utf-16"),
        pem[:500].encode(),
        json.dumps({"private_key": pem}).encode(),
        openssl("base64", "-in", key.path),
        key.private.private_bytes(Encoding.DER, PrivateFormat.TraditionalOpenSSL, plain),
        key.private.private_bytes(Encoding.DER, PrivateFormat.PKCS8, locked),
        key.private.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, locked),
        pkcs12.serialize_key_and_certificates(b"web", key.private, None, None, locked),
        curve.private_bytes(Encoding.DER, PrivateFormat.PKCS8, plain),
        edwards.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, plain),
        b'{"keys": [{"kty": "OKP", "crv": "Ed25519", "d": "AA", "x": "AA"}]}',
        b"PuTTY-User-Key-File-3: ssh-rsa\n",
        b"\xfe\xed\xfe\xed\0\0\0\2",
    ]


def test_no_private_key_is_replaced(command, new_key, tmp_path):
    out = tmp_path / "out"
    (tmp_path / "link").symlink_to("out")
    for content in private_keys(new_key):
        out.write_bytes(content)
        assert "holds a private key" in refusal(*command.words, "--out", out), content
        assert out.read_bytes() == content
    assert "holds a private key" in refusal(*command.words, "--out", tmp_path / "link")
    for form in ("pem", "der", "jwk", "ssh"):
        out.write_bytes(bireme("pubkey", "--key-file", new_key.path, "--format", form))
        bireme(*command.words, "--out", out)


def test_a_served_key_is_not_replaced(server, key):
    before = key.path.read_bytes()
    sign = ["sign", "--key", "web", "--server", server.address, "-"]
    assert "holds a private key" in refusal(*sign, "--out", key.path)
    assert key.path.read_bytes() == before


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_a_plaintext_does_not_go_to_the_old_files_owner(command, tmp_path):
    out = tmp_path / "out"
    out.touch()
    os.chown(out, 61235, 61235)
    bireme(*command.words, "--out", out)
    assert out.stat().st_uid == (0 if command.is_secret else 61235)


@pytest.mark.parametrize(
    "words", [["keygen", "--bits", 512, "--allow-weak"], ["token"], ["certs"]], ids=lambda w: w[0]
)
def test_a_new_file_appears_whole_or_not_at_all(words, tmp_path):
    done = run("prlimit", "--fsize=10", BIN / "bireme", *words, "--out", tmp_path / "new")
    assert (done.returncode, [p for p in tmp_path.rglob("*") if p.is_file()]) == (1, [])


@pytest.mark.parametrize("rest", [">/dev/full", ">&-"])
def test_a_token_whose_hash_is_lost_is_not_kept(rest, tmp_path):
    done = shell(["token", "--out", "t"], rest, tmp_path)
    assert (done.returncode, list(tmp_path.iterdir())) == (1, [])


def test_a_token_that_expires(tmp_path):
    def expiry(text):
        path = tmp_path / text
        printed = bireme("token", "--out", path, "--expires", text, env={"TZ": "JST-9"})
        [token] = tomllib.loads(printed.decode())["tokens"]
        assert token["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()
        return token["expires"]

    def in_90_days():
        return datetime.datetime.now(datetime.UTC) + datetime.timedelta(days=90)

    assert in_90_days().replace(microsecond=0) <= expiry("90") <= in_90_days()
    assert expiry("2999-06-01").isoformat() == "2999-06-01T00:00:00+00:00"
    assert expiry("2999-06-01T12:30:00Z").isoformat() == "2999-06-01T12:30:00+00:00"
    for text in ("0", "-1", "", "d", "36501", "9" * 30, "1.5", "2999-02-30", "2999-06-01x", "soon"):
        error = refusal("token", "--out", tmp_path / "t", "--expires", text, status=2)
        assert "--expires" in error
    assert "passed" in refusal(
        "token", "--out", tmp_path / "t", "--expires", "2020-01-01", status=2
    )
