"""TLS and tokens from the client's side, and `bireme status`, `token` and `certs`."""

import datetime
import hashlib
import re
import shutil
import signal
import stat
import time
import tomllib

import pytest
from bireme.v1 import bireme_pb2 as pb
from cpp_client import driver
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from keys import Key, write_private
from mock_server import MockServer
from namespaces import in_own_network
from programs import BIN, PATIENCE, Server, bireme, openssl, output_of, refusal, run, wait_until
from trial import Trial, status


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    made = Trial(tmp_path_factory.mktemp("trial"), "--caller", "client", "--caller", "second")
    made.token = made.add_token("app")
    made.other_token = made.add_token("reader", '{ web = ["read"] }')
    return made


@pytest.fixture(scope="module")
def foreign(tmp_path_factory):
    return Trial(tmp_path_factory.mktemp("foreign"))


@pytest.fixture(scope="module")
def secure(trial, key):
    with trial.serve(key) as running:
        yield running


def sign_at(server):
    return ["sign", "--key", "web", "--server", server.address, "-"]


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def self_signed(private, days_left=1):
    name = x509.Name.from_rfc4514_string("CN=example.test")
    end = datetime.datetime.now(datetime.UTC) + datetime.timedelta(days_left)
    start = end - datetime.timedelta(9)
    builder = x509.CertificateBuilder(name, name, private.public_key(), 1, start, end)
    return builder.sign(private, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


def test_each_command_works_over_mutual_tls(trial, secure, key):
    served = ["--key", "web", "--server", secure.address, *trial.flags()]
    assert bireme("sign", *served, "-") == key.sign(b"")
    assert bireme("decrypt", *served, "-", stdin=key.encrypt(b"secret")) == b"secret"
    assert bireme("pubkey", *served) == key.public_pem()


def test_a_token_gives_its_callers_rights(trial, secure, key):
    sign = [*sign_at(secure), "--ca-file", trial.ca]
    assert bireme(*sign, "--token-file", trial.token) == key.sign(b"")
    assert "reader" in refusal(*sign, "--token-file", trial.other_token)
    assert "token" in refusal(*sign)


def test_the_environment_gives_defaults_and_flags_override_them(trial, foreign, secure, key):
    certificate, its_key = trial.pair("second")
    ca = {"BIREME_CA_FILE": str(trial.ca)}
    pair = {"BIREME_CERT_FILE": str(certificate), "BIREME_CERT_KEY_FILE": str(its_key)}
    token = {"BIREME_TOKEN_FILE": str(trial.token)}
    assert status(secure.address, env=ca | pair)[1][0]["caller"] == "second"
    assert status(secure.address, env=ca | token)[1][0]["caller"] == "app"
    wrong = pair | {"BIREME_CA_FILE": str(foreign.ca)}
    assert status(secure.address, *trial.flags(), env=wrong)[1][0]["caller"] == "client"
    assert bireme("sign", "--key-file", key.path, "-", env=ca | pair | token) == key.sign(b"")


def test_tls_alone_trusts_the_systems_roots(trial, secure):
    assert status(secure.address, "--tls", env={"BIREME_CA_FILE": str(trial.ca)})[0] == 1
    roots = {"GRPC_DEFAULT_SSL_ROOTS_FILE_PATH": str(trial.ca)}
    assert status(secure.address, "--tls", env=roots)[0] == 0
    assert status(secure.address, *trial.flags()[2:], env=roots)[1][0]["caller"] == "client"


def test_a_certificate_may_share_a_file_with_its_key_and_a_token_may_be_a_pipe(
    trial, secure, tmp_path
):
    both = write_private(tmp_path / "both.pem", b"".join(p.read_bytes() for p in trial.pair()))
    ca = ["--ca-file", trial.ca]
    assert status(secure.address, *ca, "--cert-file", both)[1][0]["caller"] == "client"
    piped = trial.token.read_bytes() + b"\r\n"
    _, servers = status(secure.address, *ca, "--token-file", "/dev/stdin", stdin=piped)
    assert servers[0]["caller"] == "app"


def test_the_servers_name_is_checked(trial, key):
    with trial.serve(key, listen="127.0.0.2:0") as server:
        sign = [*sign_at(server), *trial.flags()]
        assert "for another name" in refusal(*sign)
        assert "for another name" in refusal(*sign, "--server-name", "other.test")
        for name in ("localhost", "127.0.0.1", "::1"):
            assert bireme(*sign, "--server-name", name) == key.sign(b"")


def test_a_failed_connection_hints_at_its_cause(trial, foreign, secure, server, key, tmp_path):
    assert "may want TLS" in refusal(*sign_at(secure))
    assert "may not use TLS" in refusal(*sign_at(server), "--ca-file", trial.ca)
    error = refusal(*sign_at(secure), "--ca-file", foreign.ca)
    assert f"no CA that is in {foreign.ca}" in error
    assert len(error.splitlines()) == 1

    strict = Trial(tmp_path)
    strict.edit("[tls]", "[tls]\nrequire_client_certificate = true")
    with strict.serve(key) as running:
        sign = [*sign_at(running), "--ca-file", strict.ca]
        assert "may want a client certificate" in refusal(*sign)
        assert "may not trust the CA of" in refusal(*sign, *foreign.flags()[2:])


def test_a_bad_file_is_named_with_its_fault(trial, secure, key, tmp_path):
    certificate, its_key = trial.pair()
    absent, other_key = tmp_path / "absent", trial.pair("second")[1]
    expired = write_private(tmp_path / "expired", self_signed(key.private, -1))
    cut = write_private(tmp_path / "cut", trial.ca.read_bytes() + trial.ca.read_bytes()[:200])
    locked = tmp_path / "locked"
    openssl("pkey", "-in", its_key, "-aes256", "-passout", "stdin", "-out", locked, stdin=b"word\n")
    mine = ["--cert-file", certificate, "--cert-key-file"]
    for flags, words in [
        (["--ca-file", absent], f"cannot read the CA file {absent}: No such file"),
        (["--ca-file", tmp_path], "Is a directory"),
        (["--ca-file", its_key], f"{its_key} holds no PEM certificate"),
        (["--ca-file", cut], "or a damaged one"),
        (["--cert-file", certificate], "name the key's file too"),
        (["--cert-key-file", its_key], "needs its certificate's file too"),
        (["--cert-file", expired, "--cert-key-file", key.path], f"{expired} has expired"),
        ([*mine, absent], f"cannot read the key file {absent}"),
        ([*mine, locked], f"{locked} holds no unencrypted PEM private key"),
        ([*mine, other_key], f"{other_key} is not that of the certificate"),
        (["--token-file", absent], f"cannot read the token file {absent}"),
    ]:
        assert words in refusal(*sign_at(secure), *flags)


@pytest.mark.parametrize(
    ("token", "words"),
    [
        (b"\n", "is empty"),
        (b"hush" * 1025, "over 4096 bytes"),
        (b"hush\nhush", "one line"),
        (b"Bearer hush", "no spaces"),
        (b"hush\0", "ASCII"),
        ("hushé".encode(), "ASCII"),
    ],
    ids=["empty", "long", "lines", "space", "nul", "accent"],
)
def test_a_bad_token_is_refused_and_not_shown(server, tmp_path, token, words):
    path = write_private(tmp_path / "token", token)
    error = refusal(*sign_at(server), "--token-file", path)
    assert words in error
    assert "hush" not in error


def test_out_never_replaces_a_credential(trial, secure):
    sign = [*sign_at(secure), "--ca-file", trial.ca, "--token-file", trial.token]
    assert "would overwrite" in refusal(*sign, "--out", trial.token)


class Recorder(MockServer):
    def __init__(self, host):
        super().__init__(host)
        self.seen = []

    def Sign(self, request, context):
        self.seen.append(dict(context.invocation_metadata()).get("authorization"))
        return pb.SignResponse()


def keep_a_token_off_the_network(folder):
    output_of("ip", "address", "add", "192.0.2.1/32", "dev", "lo")
    (folder / "hosts").write_text("192.0.2.1 localhost\n127.0.0.1 near.test\n")
    token = ["--token-file", write_private(folder / "token", b"hush\n")]
    sign = ["sign", "--key", "web", "-", "--server"]
    with Recorder("127.0.0.1") as near, Recorder("192.0.2.1") as far:
        misnamed = far.address.replace("192.0.2.1", "localhost")
        for address in (far.address, misnamed, f"{near.address},{far.address}"):
            assert "will not send a token" in refusal(*sign, address, *token)
        bireme(*sign, far.address)
        bireme(*sign, near.address.replace("127.0.0.1", "near.test"), *token)
        assert (near.seen, far.seen) == (["Bearer hush"], [None])

    key, trial = Key.generate(folder / "web.pem"), Trial(folder / "trial", "--host", "192.0.2.1")
    token = ["--token-file", trial.add_token("app")]
    listen = tomllib.loads(trial.config.read_text())["listen"]
    with trial.serve(key, listen=listen):
        assert bireme(*sign, "192.0.2.1:7443", "--ca-file", trial.ca, *token) == key.sign(b"")


def test_a_token_leaves_loopback_only_under_tls(tmp_path):
    in_own_network(keep_a_token_off_the_network, tmp_path)


def test_a_running_client_picks_up_a_renewed_token(trial, secure, tmp_path):
    token = shutil.copy(trial.token, tmp_path / "token")
    with driver(secure.address, trial.ca, token=token) as ask:
        assert ask("info")["caller"] == "app"
        shutil.copy(trial.other_token, token)
        wait_until(lambda: ask("info")["caller"] == "reader")
        write_private(tmp_path / "new", b"unknown").replace(token)
        wait_until(lambda: ask("info").get("code") == 16)


def test_a_running_client_picks_up_a_renewed_certificate_once_it_is_whole(trial, secure, tmp_path):
    pair = [shutil.copy(path, tmp_path) for path in trial.pair()]
    with driver(secure.address, trial.ca, pair) as ask:
        assert ask("info")["caller"] == "client"
        shutil.copy(trial.pair("second")[0], pair[0])
        time.sleep(1.1)  # At least as long as the client goes without reading the files.
        assert ask("info")["caller"] == "client"
        shutil.copy(trial.pair("second")[1], pair[1])
        wait_until(lambda: ask("info")["caller"] == "second")


@pytest.mark.parametrize(
    "address",
    ["localhost", "::1:7443", "127.0.0.1:0", "127.0.0.1:99999", "http://localhost:1", ","],
)
def test_a_malformed_address_is_explained(address):
    assert "give HOST:PORT" in refusal("pubkey", "--key", "web", "--server", address)


@pytest.fixture
def versioned(key, other_key, tmp_path):
    """Serves `key` as web/1, with a certificate, and `other_key` as web/2."""
    (tmp_path / "web").mkdir()
    certificate = self_signed(key.private)
    write_private(tmp_path / "web/1.pem", key.path.read_bytes() + certificate)
    write_private(tmp_path / "web/2.pem", other_key.path.read_bytes())
    with Server("--key-dir", tmp_path) as running:
        running.certificate = certificate
        yield running


def test_a_version_can_be_named_and_shown(versioned, key, other_key):
    def shown(command, name, stdin=b""):
        served = ["--key", name, "--server", versioned.address]
        done = run(BIN / "bireme", command, *served, "--show-version", "-", stdin=stdin)
        return done.stdout, done.stderr

    assert shown("sign", "web") == (other_key.sign(b""), b"key web/2\n")
    assert shown("sign", "web/1") == (key.sign(b""), b"key web/1\n")
    assert shown("decrypt", "web", key.encrypt(b"old")) == (b"old", b"key web/1\n")


def test_pubkey_prints_a_chain(versioned, tmp_path):
    chain = ["pubkey", "--chain", "--server", versioned.address, "--key"]
    assert bireme(*chain, "web/1") == versioned.certificate
    assert "has no certificate" in refusal(*chain, "web/2")
    local = ["--key-file", tmp_path / "web/1.pem"]
    assert bireme("pubkey", "--chain", *local) == versioned.certificate


def test_status_shows_the_keys_and_what_a_reload_could_not_take(versioned, tmp_path):
    exit_status, [server] = status(versioned.address)
    assert (exit_status, server["caller"], server["reload_problems"]) == (0, "", 0)
    assert bireme("--version").split()[1].decode() == server["version"]
    [web] = server["keys"]
    assert (web["name"], web["primary"], web["bits"], web["hashes"]) == ("web", 2, 3072, [])
    assert [(v["number"], v["enabled"]) for v in web["versions"]] == [(1, True), (2, True)]

    write_private(tmp_path / "web/3.pem", b"not a key")
    versioned.process.send_signal(signal.SIGHUP)
    wait_until(lambda: status(versioned.address)[1][0]["reload_problems"] == 1)
    text = bireme("status", "--server", versioned.address, "--timeout", PATIENCE).decode()
    assert f"server    {versioned.address}: serving\n" in text
    assert f"engine    {server['engine']}, {server['threads']} thread" in text
    assert "reload    1 not taken" in text
    assert "key       web/2  RSA-3072; versions 1, 2; policy sign-pkcs1, sign-pss, decrypt" in text


def test_status_shows_hashes_and_what_is_disabled(key, other_key, tmp_path):
    config = tmp_path / "bireme.toml"
    config.write_text(f"""
        version = 1
        keys.old = {{ file = "{key.path}", disabled = true }}
        [keys.web]
        policy = ["sign-pss"]
        hashes = ["sha256", "sha512"]
        versions.1 = {{ file = "{key.path}", disabled = true }}
        versions.2 = {{ file = "{other_key.path}" }}
    """)
    with Server("--config", config) as server:
        text = bireme("status", "--server", server.address, "--timeout", PATIENCE).decode()
        assert "key       old  disabled;" in text
        assert "versions 1 (disabled), 2; policy sign-pss; hashes sha256, sha512; rights" in text


def test_status_shows_the_caller_and_needs_no_token_for_health(trial, secure, tmp_path):
    ca = ["--ca-file", trial.ca]
    exit_status, [server] = status(secure.address, *ca, "--token-file", trial.token)
    assert (exit_status, server["caller"], server["keys"][0]["rights"]) == (0, "app", ["sign"])

    exit_status, [server] = status(secure.address, *ca)
    assert (exit_status, server.keys()) == (0, {"address", "health", "error"})
    unknown = ["--token-file", write_private(tmp_path / "token", b"unknown")]
    assert status(secure.address, *ca, *unknown)[0] == 1
    healthy = [{"address": secure.address, "health": "serving"}]
    assert status(secure.address, *ca, *unknown, "--health") == (0, healthy)


def test_token_writes_a_private_file_and_prints_only_its_hash(tmp_path):
    done = run(BIN / "bireme", "token", "--out", tmp_path / "a")
    token = (tmp_path / "a").read_bytes()
    assert re.fullmatch(rb"bireme_[0-9a-f]{64}", token)
    assert done.stdout.decode() == f'token_sha256 = ["{hashlib.sha256(token).hexdigest()}"]\n'
    assert (done.stderr, mode_of(tmp_path / "a")) == (b"", 0o600)
    assert bireme("token", "--out", tmp_path / "b") != done.stdout
    assert "already exists" in refusal("token", "--out", tmp_path / "a")
    assert (tmp_path / "a").read_bytes() == token


def test_certs_makes_certificates_that_verify_strictly_each_for_its_purpose(tmp_path):
    hosts = ["--host", "signer.test", "--host", "192.0.2.1", "--host", "2001:db8::1"]
    made = Trial(tmp_path / "new folder", *hosts, "--caller", "app", "--caller", "batch_job")
    names = ("server", "app", "batch_job")
    pairs = [made.pair(name) for name in names]
    assert set(made.folder.iterdir()) == {made.ca, made.config}.union(*pairs)
    assert {mode_of(key) for _, key in pairs} == {0o600}
    assert "trials only" in made.printed
    assert f"bireme serve --config '{made.config}'" in made.printed

    def verifies(name, *checks):
        verify = ["openssl", "verify", "-x509_strict", "-CAfile", made.ca]
        return run(*verify, *checks, made.pair(name)[0]).returncode == 0

    assert verifies("ca", "-check_ss_sig")
    for name in names:
        assert verifies(name, "-purpose", "sslserver") == (name == "server")
        assert verifies(name, "-purpose", "sslclient") == (name != "server")
    assert all(verifies("server", "-verify_hostname", h) for h in ("localhost", "signer.test"))
    for ip in ("127.0.0.1", "::1", "192.0.2.1", "2001:db8::1"):
        assert verifies("server", "-verify_ip", ip)


def run_the_printed_commands(folder):
    printed = Trial(folder / "trial").printed
    keygen, serve, *rest = re.findall(r"^  (.*)", printed, re.M)
    wait = "until bireme status --health; do kill -0 $!; done"
    script = "\n".join(
        [f"cd '{folder}'; PATH='{BIN}':$PATH", keygen, f"{serve} &", *rest[:3], wait]
    )
    output_of("sh", "-ec", "\n".join([script, *rest[3:], "kill $!; wait $!"]))
    expected = bireme("sign", "--key-file", folder / "web.pem", "-", stdin=b"hello\n")
    assert (folder / "hello.sig").read_bytes() == expected


def test_the_commands_that_certs_prints_work(tmp_path):
    in_own_network(run_the_printed_commands, tmp_path)


def test_certs_never_overwrites(tmp_path):
    mine = write_private(tmp_path / "client.key", b"mine")
    assert f"{mine} already exists" in refusal("certs", "--out", tmp_path)
    assert (list(tmp_path.iterdir()), mine.read_bytes()) == ([mine], b"mine")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["certs", "--host", "a.test,b.test"], "neither a host name"),
        (["certs", "--host", "a.test:7443"], "no port"),
        (["certs", "--caller", "a/b"], "not a name"),
        (["certs", "--caller", "server"], "is taken"),
        (["token", "--out", "-"], "never printed"),
        (["sign", "--key-file", "absent", "-", "--token-file", "t"], "requires --key"),
        (["sign", "--key-file", "absent", "-", "--show-version"], "requires --key"),
        (["pubkey", "--key-file", "absent", "--chain", "--format", "der"], "excludes"),
        (["status", "--server", "unix:absent", "--tls", "--ca-file", "c"], "excludes"),
    ],
)
def test_wrong_usage_exits_with_2(arguments, words, tmp_path):
    out = ["--out", tmp_path] if arguments[0] == "certs" else []
    assert words in refusal(*arguments, *out, status=2)
