"""Making keys, reading them in the forms that people hold, and printing their public parts."""

import base64
import contextlib
import hashlib
import json
import os
import pty
import re
import select
import stat
import termios
import time
import warnings

import pytest
from cryptography.hazmat.primitives import serialization
from keys import hash_named, pkcs1_der, pss, published, write_private
from programs import BIN, bireme, openssl, refusal, run

PASSPHRASE = "correct horse é"
CTRL_C = "\x03"
ENCRYPT = ["-passout", f"pass:{PASSPHRASE}"]
OLD_CIPHERS = ["-provider", "default", "-provider", "legacy"]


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
        ["pkcs8", "-topk8", "-v1", "PBE-MD5-DES", *OLD_CIPHERS, *ENCRYPT],
        ["rsa", "-traditional", "-des", *OLD_CIPHERS, *ENCRYPT],
        ["rsa", "-outform", "MSBLOB"],
        ["rsa", "-outform", "PVK", "-pvk-none"],
        ["rsa", "-outform", "PVK", *OLD_CIPHERS, *ENCRYPT],
    ],
    ids=lambda command: " ".join(command).partition(" -passout")[0],
)
def test_every_form_of_a_bare_key_signs(key, convert, password_file, command):
    options = ["--key-file", convert(*command), "--password-file", password_file]
    assert bireme("sign", *options, "-") == key.sign(b"")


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


def on_a_terminal(*arguments, answers):
    """Types the answer to each prompt. Returns the exit status, and all else that was shown."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        pid, descriptor = pty.fork()  # The child only executes.
    if pid == 0:
        os.execv(BIN / "bireme", ["bireme", *arguments])
    with os.fdopen(descriptor, "r+b", buffering=0) as terminal:
        for prompt, answer in answers.items():
            shown = b""
            while not shown.endswith(b": "):
                shown += terminal.read(1)
            assert shown.decode().lstrip() == prompt
            deadline = time.monotonic() + 60  # libcrypto turns the echo off just after its prompt.
            while termios.tcgetattr(terminal)[3] & termios.ECHO and time.monotonic() < deadline:
                time.sleep(0.01)
            terminal.write(answer.encode() + b"\n" * (answer != CTRL_C))
            while answer == CTRL_C and not select.select([terminal], [], [], 1)[0]:
                assert time.monotonic() < deadline
                terminal.write(answer.encode())  # The first may have come before the read.
        shown = b""
        with contextlib.suppress(OSError):  # The end of a terminal's output is an error.
            while piece := terminal.read(4096):
                shown += piece
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), shown


def test_a_terminal_is_asked_for_the_passphrase_and_does_not_echo_it(key, convert):
    path = convert("pkcs8", "-topk8", *ENCRYPT)
    answers = {f"Passphrase for {path}: ": PASSPHRASE}
    status, shown = on_a_terminal("pubkey", "--key-file", path, answers=answers)
    assert (status, shown.split()) == (0, key.public_pem().split())


@pytest.mark.parametrize(("answer", "expected"), [(PASSPHRASE, 0), (CTRL_C, 1)])
def test_a_server_asks_at_its_start_and_can_be_interrupted(key, convert, answer, expected):
    path = convert("pkcs8", "-topk8", *ENCRYPT)
    keys = ["--key-file", f"plain={key.path}", "--key-file", f"secret={path}"]
    answers = {f"Passphrase for {path}: ": answer}
    assert on_a_terminal("serve", "--check", *keys, answers=answers)[0] == expected


def test_keygen_encrypts_with_a_password_file(password_file, tmp_path):
    path = tmp_path / "new.pem"
    bireme("keygen", "--password-file", password_file, "--out", path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    structure = openssl("asn1parse", "-in", path).decode()
    for part in ("PBES2", "PBKDF2", "hmacWithSHA256", "aes-256-cbc", f":{600_000:06X}"):
        assert part in structure
    public = serialization.load_pem_private_key(path.read_bytes(), PASSPHRASE.encode()).public_key()
    options = ["--key-file", path, "--password-file", password_file]
    assert modulus_of(*options) == public.public_numbers().n


def test_keygen_asks_twice_for_a_new_passphrase(tmp_path):
    path = tmp_path / "new.pem"

    def keygen(again):
        answers = {f"New passphrase for {path}: ": PASSPHRASE, "The same again: ": again}
        return on_a_terminal("keygen", "--encrypt", "--out", path, answers=answers)

    status, shown = keygen("a slip")
    assert (status, path.exists()) == (1, False)
    assert b"passphrases differ" in shown
    status, shown = keygen(PASSPHRASE)
    assert (status, shown.strip()) == (0, b"")
    serialization.load_pem_private_key(path.read_bytes(), PASSPHRASE.encode())


def test_keygen_writes_nothing_without_the_passphrase_that_was_meant(password_file, tmp_path):
    keygen = ["keygen", "--out", tmp_path / "new.pem"]
    assert "pass --password-file" in refusal(*keygen, "--encrypt")
    assert "cannot read" in refusal(*keygen, "--password-file", tmp_path / "absent")
    password_file.write_text("\n")
    assert "passphrase is empty" in refusal(*keygen, "--password-file", password_file)
    assert not (tmp_path / "new.pem").exists()


@pytest.mark.parametrize("mode", [0o600, 0o400, 0o640, 0o604], ids=oct)
def test_a_key_file_that_others_can_read_is_warned_of(key, tmp_path, mode):
    path = write_private(tmp_path / "web.pem", key.path.read_bytes())
    path.chmod(mode)
    done = run(BIN / "bireme", "pubkey", "--key-file", path)
    assert done.stdout == key.public_pem()
    warning = (
        f"bireme: warning: {path}: other users can read the key file; run `chmod 600 {path}`\n"
    )
    assert done.stderr.decode() == (warning if mode & 0o044 else "")


def test_the_group_of_another_users_key_file_may_read_it(key, tmp_path):
    if os.geteuid() != 0:
        pytest.skip("only root may give a file away")
    path = write_private(tmp_path / "web.pem", key.path.read_bytes())
    os.chown(path, 1, -1)
    path.chmod(0o640)
    assert run(BIN / "bireme", "pubkey", "--key-file", path).stderr == b""
    path.chmod(0o644)
    assert b"chmod o-r" in run(BIN / "bireme", "pubkey", "--key-file", path).stderr


def test_primes_swapped_without_their_crt_values_are_mended_aloud(key, tmp_path):
    k, path = key.private.private_numbers(), tmp_path / "swapped.der"
    path.write_bytes(pkcs1_der(key.n, 65537, k.d, k.q, k.p, k.dmp1, k.dmq1, k.iqmp))
    done = run(BIN / "bireme", "sign", "--key-file", path, "-")
    assert done.stdout == key.sign(b"")
    assert b"rebuilt from the primes" in done.stderr


def test_a_file_that_is_no_usable_key_is_explained_and_not_shown(key, tmp_path):
    pem, k = key.path.read_bytes(), key.private.private_numbers()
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
    check_pss_limits(["--key-file", path], "sha384", "sha384", 20)


def test_every_published_file_gives_the_result_in_its_manifest(password_file):
    refusals = {
        "public_key_only": "only a public key",
        "not_rsa": "not rsa but (ssh-)?{actual_type}",
        "wrong_password": "wrong passphrase",
        "password_required": "pass --password-file",
    }
    entries = json.loads(published("keys/manifest.json").read_text())
    assert entries
    for entry in entries:
        options = ["--key-file", published(f"keys/{entry['file']}"), "--allow-weak"]
        if entry["password"] is not None:
            password_file.write_text(entry["password"])
            options += ["--password-file", password_file]
        if "refusal" in entry:
            words = refusals[entry["refusal"]].format(**entry)
            assert re.search(words, refusal("pubkey", *options).lower()), entry["file"]
        elif entry["primes"] > 5:
            assert "at most 5" in refusal("pubkey", *options)
        elif entry["form"] == "openssh" and entry["password"]:
            assert "ssh-keygen -p" in refusal("pubkey", *options)
        else:
            modulus = modulus_of(*options).to_bytes((entry["bits"] + 7) // 8)
            assert hashlib.sha256(modulus).hexdigest() == entry["modulus_sha256"], entry["file"]
            if "pss_only" in entry:
                check_pss_limits(options, **entry["pss_only"])


def check_pss_limits(options, hash=None, mgf1_hash="sha256", min_salt_length=0):
    def sign(hash, mgf1_hash, salt_length):
        scheme = ["--hash", hash, "--mgf1-hash", mgf1_hash, "--salt-length", salt_length]
        return ["sign", *options, "--padding", "pss", *scheme, "-"]

    assert "only with PSS" in refusal("sign", *options, "-")
    if hash:
        assert "bound to" in refusal(*sign("sha224", mgf1_hash, min_salt_length))
        assert "bound to" in refusal(*sign(hash, "sha224", min_salt_length))
        assert "bound to" in refusal(*sign(hash, mgf1_hash, min_salt_length - 1))
    hash = hash or "sha256"
    public = serialization.load_pem_public_key(bireme("pubkey", *options))
    signature = bireme(*sign(hash, mgf1_hash, min_salt_length))
    public.verify(signature, b"", pss(min_salt_length, mgf1_hash), hash_named(hash))
