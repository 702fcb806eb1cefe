"""Making keys, reading them in the forms that people hold, and printing their public parts."""

import base64
import hashlib
import json
import os
import pty
import stat
import termios
import time

import pytest
from cryptography.hazmat.primitives import serialization
from keys import hash_named, pkcs1_der, pss, published
from programs import BIN, bireme, openssl, refusal, run

PASSPHRASE = "correct horse é"
ENCRYPT = ["-passout", f"pass:{PASSPHRASE}"]


@pytest.fixture
def password_file(tmp_path):
    path = tmp_path / "password"
    path.write_text(f"{PASSPHRASE}\nnot this line\n")
    return path


@pytest.fixture
def convert(key, tmp_path):
    """Writes `key` anew with an openssl command."""

    def convert(*command):
        openssl(*command, "-in", key.path, "-out", tmp_path / "converted")
        return tmp_path / "converted"

    return convert


def modulus_of(*options):
    return serialization.load_pem_public_key(bireme("pubkey", *options)).public_numbers().n


@pytest.mark.parametrize(("bits", "primes"), [(2048, 2), (2048, 3), (4096, 4)])
def test_keygen_writes_a_private_file_that_openssl_accepts(bits, primes, tmp_path):
    path = tmp_path / "new.pem"
    assert bireme("keygen", "--bits", bits, "--primes", primes, "--out", path) == b""
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert path.read_text().startswith("-----BEGIN PRIVATE KEY-----\n")
    report = openssl("pkey", "-in", path, "-check", "-noout", "-text").decode()
    assert "Key is valid" in report
    assert f"({bits} bit, {primes} primes)" in report
    assert bireme("sign", "--key-file", path, "-") == openssl("dgst", "-sha256", "-sign", path)


def test_keygen_overwrites_nothing(tmp_path):
    path, link = tmp_path / "old.pem", tmp_path / "link"
    path.write_text("precious")
    link.symlink_to(tmp_path / "absent")
    for out in (path, link):
        assert "exists" in refusal("keygen", "--out", out)
    assert (path.read_text(), link.exists()) == ("precious", False)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--bits", "1024"], "--allow-weak"),
        (["--bits", "511", "--allow-weak"], "from 512"),
        (["--bits", "8200"], "2048 to 8192"),
        (["--primes", "4"], "at most 3 primes"),
    ],
)
def test_keygen_refuses_an_unsafe_shape(options, words, tmp_path):
    assert words in refusal("keygen", *options, "--out", tmp_path / "new.pem")
    assert not list(tmp_path.iterdir())


def test_a_short_key_needs_permission_each_time(tmp_path):
    path = tmp_path / "short.pem"
    bireme("keygen", "--bits", 512, "--allow-weak", "--out", path)
    for command in (["sign", "-"], ["serve", "--listen", "127.0.0.1:0"]):
        assert "512 bits but at least 2048" in refusal(*command, "--key-file", path)
    expected = openssl("dgst", "-sha256", "-sign", path)
    assert bireme("sign", "--key-file", path, "--allow-weak", "-") == expected


def test_pubkey_formats(key, key_options):
    def printed(format):
        return bireme("pubkey", *key_options, "--format", format)

    assert bireme("pubkey", *key_options) == printed("pem") == key.public_pem()
    assert printed("der") == openssl("pkey", "-in", key.path, "-pubout", "-outform", "DER")
    assert serialization.load_ssh_public_key(printed("ssh")) == key.public
    n = base64.urlsafe_b64encode(key.n.to_bytes(256)).decode().rstrip("=")
    assert json.loads(printed("jwk")).items() >= {"kty": "RSA", "n": n, "e": "AQAB"}.items()


@pytest.mark.parametrize(
    "command",
    [
        ["rsa", "-traditional"],
        ["rsa", "-traditional", "-outform", "DER"],
        ["rsa", "-traditional", "-aes256", *ENCRYPT],
        ["rsa", "-traditional", "-des3", *ENCRYPT],
        ["rsa", "-text"],
        ["pkcs8", "-topk8", "-nocrypt", "-outform", "DER"],
        ["pkcs8", "-topk8", *ENCRYPT],
        ["pkcs8", "-topk8", "-outform", "DER", *ENCRYPT],
        ["pkcs8", "-topk8", "-scrypt", *ENCRYPT],
        ["pkcs8", "-topk8", "-v1", "PBE-SHA1-3DES", *ENCRYPT],
    ],
    ids=lambda command: " ".join(command).partition(" -passout")[0],
)
def test_every_form_of_pkcs1_and_pkcs8_signs(key, convert, password_file, command):
    options = ["--key-file", convert(*command), "--password-file", password_file]
    assert bireme("sign", *options, "-") == key.sign(b"")


@pytest.mark.parametrize(
    "change",
    [
        lambda pem: pem.replace(b"\n", b"\r\n"),
        lambda pem: b"\xef\xbb\xbf" + pem,
        lambda pem: pem.rstrip(),
        lambda pem: b"Bag Attributes\n  friendlyName: web\n" + pem + b"\n\n",
    ],
    ids=["crlf", "bom", "no last newline", "text around"],
)
def test_pem_as_editors_save_it(key, change):
    assert bireme("pubkey", "--key-file", "-", stdin=change(key.path.read_bytes())) == (
        key.public_pem()
    )


def test_an_empty_password_file_is_the_empty_passphrase(key, convert, password_file):
    password_file.write_text("")
    path = convert("pkcs8", "-topk8", "-passout", "pass:")
    assert modulus_of("--key-file", path, "--password-file", password_file) == key.n


def test_a_wrong_or_missing_passphrase_is_named_but_not_shown(convert, password_file):
    options = ["pubkey", "--key-file", convert("pkcs8", "-topk8", *ENCRYPT)]
    assert "pass --password-file" in refusal(*options)
    password_file.write_text("tr0ub4dor\n")
    error = refusal(*options, "--password-file", password_file)
    assert "wrong passphrase" in error
    assert "tr0ub4dor" not in error


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")  # The child only executes.
def test_a_terminal_is_asked_for_the_passphrase_and_does_not_echo_it(key, convert):
    path = convert("pkcs8", "-topk8", *ENCRYPT)
    pid, descriptor = pty.fork()
    if pid == 0:
        os.execv(BIN / "bireme", ["bireme", "pubkey", "--key-file", path])
    with os.fdopen(descriptor, "r+b", buffering=0) as terminal:

        def read_up_to(end):
            shown = b""
            while end not in shown:
                shown += terminal.read(1)
            return shown

        assert read_up_to(b": ") == f"Passphrase for {path}: ".encode()
        deadline = time.monotonic() + 60  # libcrypto turns the echo off just after its prompt.
        while termios.tcgetattr(terminal)[3] & termios.ECHO and time.monotonic() < deadline:
            time.sleep(0.01)
        terminal.write(PASSPHRASE.encode() + b"\n")
        assert read_up_to(b"END PUBLIC KEY-----").split() == key.public_pem().split()
        assert os.waitpid(pid, 0)[1] == 0


def test_primes_swapped_without_their_crt_values_are_mended_aloud(key, tmp_path):
    k, path = key.private.private_numbers(), tmp_path / "swapped.der"
    path.write_bytes(pkcs1_der(key.n, 65537, k.d, k.q, k.p, k.dmp1, k.dmq1, k.iqmp))
    done = run(BIN / "bireme", "sign", "--key-file", path, "-")
    assert done.stdout == key.sign(b"")
    assert b"rebuilt from the primes" in done.stderr


def test_a_file_that_is_no_usable_key_is_explained_and_not_shown(key, tmp_path):
    pem, k = key.path.read_bytes(), key.private.private_numbers()
    encoding, format = serialization.Encoding, serialization.PrivateFormat
    certificate = openssl("req", "-x509", "-key", key.path, "-subj", "/CN=web")
    cases = {
        b"": "empty",
        b"hello": "not a private key",
        pem[:700]: "damaged",
        pem[:300] + pem[365:]: "damaged",
        pkcs1_der(key.n, 65537, k.d, k.p + 2, k.q, k.dmp1, k.dmq1, k.iqmp): "damaged",
        pkcs1_der(key.n, 65537, k.d + 2, k.p, k.q, k.dmp1, k.dmq1, k.iqmp): "damaged",
        key.public_pem(): "only a public key",
        certificate: "only a public key or a certificate",
        openssl("genpkey", "-algorithm", "ed25519"): "not RSA but ED25519",
        openssl("pkcs12", "-export", "-nocerts", "-inkey", key.path, *ENCRYPT): "openssl pkcs12",
        key.private.private_bytes(encoding.PEM, format.OpenSSH, serialization.NoEncryption()): (
            "ssh-keygen -p"
        ),
        bytes(2 << 20): "too large",
    }
    path = tmp_path / "bad.pem"
    for content, words in cases.items():
        path.write_bytes(content)
        error = refusal("sign", "--key-file", path, "-")
        assert error.startswith(f"bireme: {path}: ")
        assert words in error
        assert not any(line in error for line in pem.decode().split("\n")[1:-2])


def test_a_pss_key_keeps_to_its_limits(tmp_path):
    path = tmp_path / "pss.pem"
    limits = ["rsa_pss_keygen_md:sha384", "rsa_pss_keygen_mgf1_md:sha384"]
    openssl("genpkey", "-algorithm", "RSA-PSS", "-out", path, *(f"-pkeyopt={x}" for x in limits))
    sign = ["sign", "--key-file", path, "-"]
    assert "only with PSS" in refusal(*sign)
    assert "bound to hash sha384" in refusal(*sign, "--padding", "pss")
    public = serialization.load_pem_public_key(bireme("pubkey", "--key-file", path))
    signature = bireme(*sign, "--padding", "pss", "--hash", "sha384")
    public.verify(signature, b"", pss(48, "sha384"), hash_named("sha384"))


def test_published_pkcs1_and_pkcs8_files_give_their_keys(password_file):
    entries = json.loads(published("keys/manifest.json").read_text())
    entries = [e for e in entries if e["form"].startswith(("pkcs1-", "pkcs8-")) and "bits" in e]
    assert entries
    for entry in entries:
        password_file.write_text(entry["password"] or "")
        options = ["--key-file", published(f"keys/{entry['file']}"), "--allow-weak"]
        options += ["--password-file", password_file]
        if entry["primes"] > 5:
            assert "at most 5" in refusal("pubkey", *options)
            continue
        modulus = modulus_of(*options).to_bytes((entry["bits"] + 7) // 8)
        assert hashlib.sha256(modulus).hexdigest() == entry["modulus_sha256"], entry["file"]
