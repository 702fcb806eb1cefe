"""deploy/quickstart.sh, from another folder and with a user's own key."""

from programs import ROOT, openssl, run

QUICKSTART = ROOT / "deploy/quickstart.sh"


def test_it_signs_verifies_measures_and_leaves_nothing_behind(key, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "password").write_text("secret\n")
    openssl("pkcs8", "-topk8", "-in", key.path, "-out", "my key.pem", "-passout", "file:password")
    scratch = tmp_path.parent / "q"  # A socket's path must be short.
    scratch.mkdir()
    env = {"TMPDIR": str(scratch)}

    done = run(QUICKSTART, "my key.pem", "--password-file", "password", env=env)
    assert done.returncode == 0, done.stderr.decode()
    for words in (b"Verified OK", b"over gRPC", b"times OpenSSL"):
        assert words in done.stdout
    assert b"stopped" in done.stderr

    done = run(QUICKSTART, "my key.pem", env=env)
    assert done.returncode == 1
    assert b"pass --password-file" in done.stderr
    assert list(scratch.iterdir()) == []
