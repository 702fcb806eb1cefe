"""What each command makes of a row, and of a bad one."""

import base64
import hashlib
import json
import os
import re
import stat

import pytest
from cryptography.hazmat.primitives.asymmetric import padding
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from jobs import Job, secret, snapshot
from keys import Key, hash_named, oaep, pss
from programs import bireme, openssl, output_of, refusal


def lines(values):
    return "".join(value.hex() + "\n" for value in values)


def values_in(done):
    return [bytes.fromhex(line) for line in done.output().decode().splitlines()]


@pytest.fixture(scope="module")
def to(other_key, tmp_path_factory):
    path = tmp_path_factory.mktemp("public") / "new.pub"
    path.write_bytes(other_key.public_pem())
    return ["--to", path]


def test_a_bad_row_is_rejected_alone_with_its_place_and_reason(job, key, other_key, pairs):
    (c, p), *_ = pairs
    failing = [
        b"\xff" * 256,
        bytes(256),
        c[:100],
        key.encrypt(p, hash="sha1"),
        other_key.encrypt(p),
    ]
    rows = [f"1,{c.hex()},x", *(f"2,{bad.hex()},x" for bad in failing)]
    rows += ["3,zz,x", "4", f"5,{c.hex()},x,y", f'6,{c.hex()},"open', "", f"7,{c.hex()}"]
    done = job("decrypt", "id,w,note\n" + "\n".join(rows) + "\n").expect(3)
    assert done.output().decode().split("\n") == [
        *("id,w,note", f"1,{p.hex()},x", *["2,,x"] * 5),
        *("3,,x", "4", "5,,x,y", '6,,"open', "", f"7,{p.hex()}", ""),
    ]
    assert done.rejects == [
        *(("in", 2 + i, "decryption failed", bad.hex()) for i, bad in enumerate(failing)),
        ("in", 7, "not hex, as the file's other values are", "zz"),
        ("in", 8, "too few fields", "4"),
        ("in", 9, "too many fields", c.hex()),
        ("in", 10, "a quote is not closed", c.hex()),
    ]
    assert done.stdout == f"11 rows: 2 decrypted, 0 NULL, 9 rejected ({done.out}/rejects.csv)\n"


def test_a_bad_json_line_is_rejected_alone(job, pairs):
    (c, p), *_ = pairs
    bad = ['{"w": "', '{"w":1}{"w":2}', "[1]", '{"w":{"a":1}}', '{"w":"a","w":"b"}']
    text = "\n".join([*bad, '{"w": 12 }', '{"w":"\\\\x\\u007a"}', f'{{"w":"{c.hex()}"}}'])
    done = job("decrypt", text).expect(3)
    assert done.output().decode().split("\n") == [
        *bad,
        '{"w": "" }',
        '{"w":""}',
        f'{{"w":"{p.hex()}"}}',
    ]
    assert [text for *_, text in done.rejects] == [*bad, "12", "\\xz"]


@pytest.mark.parametrize(
    ("text", "options", "counts"),
    [
        ("garbage\n{}\n", [], (2, 1, 0, 1)),
        ('""\n{}\nbad', [], (3, 1, 1, 1)),
        ("u-1,{0:.100}\nu-2,{0}\n", [], (2, 1, 0, 1)),
        ("u-1,garbage\nu-2,{}\n", ["--column", "2"], (2, 1, 0, 1)),
        ("email,payload\na@x,\nb@x,no_key\nc@x,{}\n", [], (3, 1, 1, 1)),
        ("id,name,dek,note\n1,a,{0},n\n1,a,{0},n\n2,{0},\n", [], (3, 2, 0, 1)),
    ],
)
def test_a_bad_row_is_not_taken_for_a_header_or_for_null(job, pairs, text, options, counts):
    done = job("decrypt", text.format(pairs[0][0].hex()), *options).expect(3)
    assert done.counts == counts
    assert done.output().count(b"\n") == len(text.splitlines())


def test_rejects_hold_no_formula_and_results_are_not_escaped(job, key):
    formulas = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "\t=1", " =1", "'quoted"]
    plus = base64.b64encode(key.encrypt(b"\xfb\xef\xbe")).decode()
    text = f"id,w\n0,{plus}\n" + "".join(f'1,"{formula}"\n' for formula in formulas)
    done = job("decrypt", text, name="=in").expect(3)
    assert [(name, text) for name, _, _, text in done.rejects] == [
        ("'=in", "'" + f) for f in formulas
    ]
    assert done.output("=in").startswith(b"id,w\n0,++++\n")


def test_the_manifest_lets_the_result_be_checked(job, key, other_key, pairs, to):
    content = lines(c for c, _ in pairs).encode()
    old = os.umask(0)
    done = job("rewrap", content, *to).expect()
    os.umask(old)

    def entry(name, data):
        return {"file": name, "bytes": len(data), "sha256": hashlib.sha256(data).hexdigest()}

    def fingerprint(key):
        return hashlib.sha256(
            bireme("pubkey", "--key-file", key.path, "--format", "der")
        ).hexdigest()

    manifest = done.manifest
    assert (manifest["format"], manifest["complete"]) == (1, True)
    assert manifest["keys"] == [{"bits": 2048, "sha256": fingerprint(key)}]
    assert manifest["to_key"] == {"bits": 3072, "sha256": fingerprint(other_key)}
    assert manifest["files"][0]["input"] == {
        "file": "in",
        "bytes": len(content),
        "xxh128": output_of("xxh128sum", stdin=content).split()[0].decode(),
    }
    assert manifest["files"][0]["output"] == entry("in", done.output())
    assert manifest["rejects"] == entry("rejects.csv", done.output("rejects.csv"))
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in done.out.iterdir()}
    assert modes == dict.fromkeys(["in", "manifest.json", "rejects.csv"], 0o600)


def test_a_failed_opening_sample_stops_the_job_and_leaves_the_folder_free(key, tmp_path):
    (tmp_path / "in").write_text(lines([key.encrypt(b"k", mgf1_hash="sha1")] * 1500))
    job = Job("decrypt", key.path, tmp_path / "out", tmp_path / "in")
    error = job.run().refusal()
    assert "1000 of 1000" in error
    assert "bireme job inspect" in error
    assert job.run("--mgf1-hash", "sha1").expect().counts == (1500, 1500, 0, 0)


def test_the_sample_can_be_skipped(job):
    assert job("decrypt", "00\n", "--skip-sample").expect(3).counts == (1, 0, 0, 1)


def test_v15_is_never_guessed_and_its_padding_is_checked(job, key, other_key, pairs, to):
    good = [key.public.encrypt(secret(i), padding.PKCS1v15()) for i in range(3)]
    short = key.public.encrypt(b"short", padding.PKCS1v15())
    thin = key.encrypt_block(b"\0\2" + b"\1" * 7 + b"\0" + bytes(246))
    content = lines([*good, pairs[0][0], thin, short])
    assert "opening sample" in job("decrypt", lines(good)).refusal()
    assert (
        "opening sample"
        in job("decrypt", lines(c for c, _ in pairs), "--padding", "pkcs1").refusal()
    )

    done = job("decrypt", content, "--padding", "pkcs1").expect(3)
    assert values_in(done) == [*map(secret, range(3)), b"", b"", b"short"]
    assert "--plaintext-length" in job("rewrap", content, "--padding", "pkcs1", *to).refusal(2)
    done = job("rewrap", content, "--padding", "pkcs1", "--plaintext-length", 32, *to).expect(3)
    assert [other_key.private.decrypt(c, oaep()) for c in values_in(done)[:3]] == [
        *map(secret, range(3))
    ]
    assert [(row, why) for _, row, why, _ in done.rejects] == [
        (i, "decryption failed") for i in (4, 5, 6)
    ]


@pytest.mark.parametrize(
    ("options", "scheme"),
    [
        ([], oaep("sha256", "sha1", b"\xaa")),
        (["--to-hash", "sha512"], oaep("sha512", label=b"\xaa")),
        (["--to-mgf1-hash", "sha384", "--to-label", ""], oaep("sha256", "sha384")),
        (["--to-label", "bb", "--split", "primes"], oaep("sha256", "sha1", b"\xbb")),
        (["--engine", "portable"], oaep("sha256", "sha1", b"\xaa")),
    ],
)
def test_rewrap_keeps_the_scheme_but_for_what_is_asked(job, key, other_key, to, options, scheme):
    plaintexts = [secret(0), secret(0), b"", bytes(190)]
    content = lines(key.encrypt(p, mgf1_hash="sha1", label=b"\xaa") for p in plaintexts)
    done = job("rewrap", content, "--mgf1-hash", "sha1", "--label", "aa", *to, *options).expect()
    assert [other_key.private.decrypt(c, scheme) for c in values_in(done)] == plaintexts
    assert len(set(values_in(done))) == 4
    everything = b"".join(snapshot(done.out).values()) + (done.stdout + done.stderr).encode()
    assert secret(0) not in everything
    assert secret(0).hex().encode() not in everything


@pytest.mark.parametrize("split", ["records", "primes"])
def test_rewrap_runs_on_the_gpus_kernels_if_the_new_key_has_one(
    job, key, other_key, pairs, tmp_path, split
):
    (c, p), *_ = pairs
    target = key if split == "records" else other_key
    (tmp_path / "new.pub").write_bytes(target.public_pem())
    options = [
        "--engine",
        "cuda-emulated",
        "--kernel",
        "channel",
        "--split",
        split,
        "--skip-sample",
    ]
    done = job("rewrap", lines([c]), "--to", tmp_path / "new.pub", *options).expect()
    assert target.private.decrypt(values_in(done)[0], oaep()) == p
    assert ("encrypting on the CPU" in done.stderr) == (target is other_key)


def test_rewrap_takes_each_form_of_public_key_and_refuses_an_unfit_one(job, key, pairs, tmp_path):
    (c, p), *_ = pairs
    path = tmp_path / "target"
    certificate = ["req", "-x509", "-subj", "/CN=a", "-key", key.path]
    for command in (
        ["pkey", "-in", key.path, "-pubout", "-outform", "DER"],
        ["rsa", "-in", key.path, "-RSAPublicKey_out"],
        certificate,
        [*certificate, "-outform", "DER"],
    ):
        path.write_bytes(openssl(*command))
        [rewrapped] = values_in(job("rewrap", lines([c]), "--to", path).expect())
        assert key.private.decrypt(rewrapped, oaep()) == p

    long = lines([c, key.encrypt(bytes(190))])
    done = job("rewrap", long, "--to", path, "--to-hash", "sha512").expect(3)
    assert "too long for the new key" in done.rejects[0][2]
    path.write_bytes(Key.generate(tmp_path / "weak.pem", 1024).public_pem())
    assert "--allow-weak" in job("rewrap", lines([c]), "--to", path).refusal()
    path.write_text("nonsense")
    assert "neither a public key" in job("rewrap", lines([c]), "--to", path).refusal()


def test_raw_records_are_rewrapped_in_their_byte_order(job, other_key, pairs, to):
    (c, p), *_ = pairs
    output = job("rewrap", c[::-1] + bytes(256), "--little-endian", *to).expect(3).output()
    assert other_key.private.decrypt(output[:384][::-1], oaep()) == p
    assert output[384:] == bytes(384)


def b64url(value):
    return base64.urlsafe_b64encode(value).decode().rstrip("=")


def make_jwe(key, algorithm, scheme):
    header = b64url(json.dumps({"alg": algorithm, "enc": "A256GCM"}).encode())
    sealed = AESGCM(secret(1)).encrypt(bytes(12), b"content" * 999, header.encode())
    parts = (key.public.encrypt(secret(1), scheme), bytes(12), sealed[:-16], sealed[-16:])
    return ".".join([header, *map(b64url, parts)])


def test_a_jwe_decrypts_to_its_key_and_keeps_its_hash(job, key, other_key, to):
    schemes = {"RSA-OAEP": oaep("sha1"), "RSA-OAEP-256": oaep(), "RSA1_5": padding.PKCS1v15()}
    jwes = [make_jwe(key, *entry) for entry in schemes.items()]
    done = job("decrypt", "\n".join(jwes)).expect(3)
    assert done.output().decode() == (b64url(secret(1)) + "\n") * 2 + "\n"
    assert "needs --padding pkcs1" in done.rejects[0][2]
    assert job("decrypt", jwes[2], "--padding", "pkcs1").output().decode() == b64url(secret(1))

    moved = job("rewrap", "\n".join(jwes), *to).expect(3).output().decode().split()
    for old, new, scheme in zip(jwes[:2], moved, schemes.values(), strict=False):
        header, wrapped, *rest = new.split(".")
        assert ".".join([header, old.split(".")[1], *rest]) == old
        assert other_key.private.decrypt(base64.urlsafe_b64decode(wrapped), scheme) == secret(1)
    for change in (["--to-hash", "sha256"], ["--to-mgf1-hash", "sha256"], ["--to-label", "00"]):
        assert "header forbids a change" in job("rewrap", jwes[0], *to, *change).refusal()


@pytest.mark.parametrize("split", ["records", "primes"])
@pytest.mark.parametrize("row", ["{},{}\n", '{{"kid":{},"w":"{}"}}\n'])
def test_each_row_names_its_key(key, other_key, tmp_path, split, row):
    rows = [(1, key), (2, other_key), (1, other_key), (3, key), (2, other_key)]
    head = "" if "kid" in row else "kid,w\n"
    (tmp_path / "in").write_text(
        head + "".join(row.format(n, k.encrypt(b"k").hex()) for n, k in rows)
    )
    job = Job(
        "decrypt",
        f"1={key.path}",
        tmp_path / "out",
        "--key-file",
        f"2={other_key.path}",
        tmp_path / "in",
    )
    assert "--key-column" in job.run().refusal(2)
    done = job.run("--key-column", "KID", "--split", split).expect(3)
    results = zip(rows, ["6b", "6b", "", "", "6b"], strict=True)
    assert done.output().decode() == head + "".join(row.format(n, text) for (n, _), text in results)
    assert [why[:13] for _, _, why, _ in done.rejects] == ["decryption fa", "no --key-file"]


def test_digests_are_signed(job, key):
    digests = [secret(i) for i in range(9)]
    signatures = [key.sign_digest(d) for d in digests]
    done = job("sign", lines([*digests, secret(0)[1:]])).expect(3)
    assert values_in(done) == [*signatures, b""]
    assert job("sign", b"".join(digests)).expect().output() == b"".join(signatures)
    assert "--messages" in job("sign", "hello\n").refusal()
    assert "SHA-1" in job("sign", lines([bytes(20)]), "--hash", "sha1").refusal()


@pytest.mark.parametrize(
    ("content", "options", "messages"),
    [
        ('a, "b"\n c \r\n\nnone\n00ff', [], ['a, "b"', " c ", "none", "00ff"]),
        ("a,b\nc,d\n", ["--format", "lines"], ["a,b", "c,d"]),
        ('T\nid,M\n1,"a, ""b""\nc"\n2,""\n3,\n4,\\\n', ["--column", "m"], ['a, "b"\nc', "", "\\"]),
        ('m\n"a,b"\nc\n', ["--column", "m"], ["a,b", "c"]),
        ("1;a\n2;b\n", ["--column", "2"], ["a", "b"]),
        ("m\tn\na\\nb\t1\n\\N\t2\n", ["--column", "m", "--format", "copy"], ["a\nb"]),
        ("m\tn\na\\nb\t1\n", ["--column", "m", "--format", "tsv"], ["a\\nb"]),
        ('{"i":1,"m":"\\u00e9\\n"}\n{"m":null}\n{"m":""}\n', [], ["\xe9\n", ""]),
    ],
)
def test_messages_are_signed_as_the_text_they_stand_for(job, key, content, options, messages):
    output = job("sign", content, "--messages", *options).expect().output().decode()
    assert re.findall("[0-9a-f]{512}", output) == [key.sign(m.encode()).hex() for m in messages]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("id,m\n1,a\n", [], "--format lines"),
        ("a\nb\n", ["--column", "m"], 'no column "m"'),
        ("m\tn\na\\nb\t1\n", ["--column", "m"], "--format copy"),
    ],
)
def test_messages_are_not_guessed_at(job, content, options, cause):
    assert cause in job("sign", content, "--messages", *options).refusal()


def test_a_late_backslash_in_tsv_is_not_guessed_at_either(job):
    done = job("sign", "m\tn\n" + "a\t1\n" * 300 + "a\\tb\t1\n", "--messages", "--column", "m")
    assert done.expect(3).counts == (301, 300, 0, 1)


def test_pss_signatures_verify(job, key):
    options = ["--padding", "pss", "--hash", "sha384", "--salt-length", 0, "--encoding", "base64"]
    signature = job("sign", "hello\n", "--messages", *options).expect().output()
    key.public.verify(base64.b64decode(signature), b"hello", pss(0, "sha384"), hash_named("sha384"))


@pytest.mark.parametrize(
    ("scheme", "order", "found", "options"),
    [
        (
            oaep(mgf1_hash="sha1"),
            1,
            "OAEP sha256, MGF1 sha1 (Java's default)",
            "--hash sha256 --mgf1-hash sha1",
        ),
        (oaep("sha1"), -1, "OAEP sha1, MGF1 sha1", "--little-endian --hash sha1 --mgf1-hash sha1"),
        (padding.PKCS1v15(), 1, "PKCS #1 v1.5", "--padding pkcs1 --plaintext-length 32"),
    ],
)
def test_inspect_finds_options_that_work(job, key, tmp_path, scheme, order, found, options):
    rows = (f"{i},\\x{key.public.encrypt(secret(i), scheme)[::order].hex()}\n" for i in range(20))
    content = "id,wrapped_dek\n" + "".join(rows)
    (tmp_path / "in").write_text(content)
    report = bireme("job", "inspect", "--key-file", key.path, tmp_path / "in").decode().split("\n")
    assert report[0] == "format    1 file, CSV with header; column wrapped_dek is PostgreSQL hex"
    assert report[1] == f"scheme    {found}: 20 of 20 samples give 32 bytes"
    assert report[2].startswith("estimate  about 20 rows, ")
    assert report[3] == f"options   --column wrapped_dek {options}"
    assert job("decrypt", content, *report[3].split()[1:]).expect().counts == (20, 20, 0, 0)


def test_inspect_tells_a_label_from_a_wrong_key(key, tmp_path, long_export):
    path = tmp_path / "in"
    path.write_text(lines([key.encrypt(secret(0), label=b"\1")]))
    assert b"--label HEX" in bireme("job", "inspect", "--key-file", key.path, path)
    assert b"--label 01" in bireme("job", "inspect", "--key-file", key.path, "--label", "01", path)
    assert b"about 5,000 rows" in bireme("job", "inspect", "--key-file", key.path, long_export.path)
    path.write_text(lines([bytes(255) + b"\2"]))
    with pytest.raises(AssertionError, match="made for another key"):
        bireme("job", "inspect", "--key-file", key.path, path)


def test_nothing_is_overwritten_and_no_two_outputs_share_a_name(key, pairs, tmp_path):
    for name in ("a", "a.gz", "rejects.csv"):
        (tmp_path / name).write_text(lines([pairs[0][0]]))
    os.mkfifo(tmp_path / "pipe")
    before = snapshot(tmp_path)
    for out, inputs, cause in (
        ("out", ["a", "a.gz"], "same output name"),
        ("out", ["rejects.csv"], "name, rejects.csv; rename the input, or leave it out"),
        (".", ["a"], "overwrites nothing"),
        ("out", ["a", "missing"], "No such file"),
        ("out", ["."], "is a folder"),
        ("out", ["pipe"], "not a regular file"),
        ("a/out", ["a"], "Not a directory"),
    ):
        job = Job("decrypt", key.path, tmp_path / out, *(tmp_path / name for name in inputs))
        assert cause in job.run().refusal()
    assert snapshot(tmp_path) == before
    assert "standard input" in refusal(
        "job", "sign", "--key-file", "k", "--out", "o", "-", status=2
    )
