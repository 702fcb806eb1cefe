"""`job sign` signs the text that a field stands for, and asks where that is in doubt."""

import base64
import re

import pytest
from jobs import lines, secret
from keys import hash_named, pss


def test_digests_are_signed(job, key):
    digests = [secret(i) for i in range(9)]
    signatures = [key.sign_digest(d) for d in digests]
    done = job("sign", lines([*digests, secret(0)[1:]])).expect(3)
    assert done.values() == [*signatures, b""]
    assert job("sign", b"".join(digests), "--format", "raw").expect().output() == b"".join(
        signatures
    )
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
        ('{"i":1,"m":"\\u00e9\\n"}\n{"m":null}\n{"m":""}\n', ["--column", "m"], ["\xe9\n", ""]),
        ("1,C:\\dir\n2,\n", ["--column", "2"], ["C:\\dir"]),
        ('1,"a"\n2,"b"\n', ["--column", "2"], ["a", "b"]),
        ("a,b\nc,d\n", ["--column", "2", "--no-header"], ["b", "d"]),
        ("alice\nNULL\n\n\\N\n", ["--format", "lines"], ["alice", "NULL", "\\N"]),
        ("1,NULL\n2,\n3,\\N\n", ["--column", "2", "--format", "csv"], ["NULL", "\\N"]),
        ('1\t"a" b\n2\t"c"\n', ["--column", "2", "--format", "plain"], ['"a" b', '"c"']),
        ('1\t"a"\n', ["--column", "2", "--format", "csv"], ["a"]),
        ('1,"a\\"\\\\"\n2,b\\n\n', ["--column", "2", "--format", "spark"], ['a"\\', "b\\n"]),
        ("1|a,b\n2|c,d\n", ["--column", "2", "--delimiter", "|"], ["a,b", "c,d"]),
        ("1\1a\\\1b\n", ["--column", "2", "--delimiter", "\1", "--format", "copy"], ["a\1b"]),
        ("1,a,b\n", ["--column", "3", "--column", "2"], ["a", "b"]),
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
        ("id,text\n1,a\n2,b\n3,c,d\n", [], "--format lines"),
        ('{"m":"a"}\n', [], "choose with --column"),
        ("id,text\n1,a\n", ["--column", "2"], "may be a header"),
        ("message\nhello\n", [], "may be a header"),
        ("1|a\n2|C:\\\\dir\n", ["--column", "2"], "backslashes may be text or escapes"),
        ('1,"a"\n2,"C:\\\\dir"\n', ["--column", "2"], "--format mysql"),
        ("a\\nb\nc\n", [], "backslashes may be text or escapes"),
        ('1|a\n2|"b"\n', ["--column", "2"], "quotes may be a part of the text"),
        ('1\t"a" b\n2\t"c"\n', ["--column", "2", "--format", "tsv"], "quotes may be a part"),
        ('"a, b"\nc\n', [], "quotes may be a part of the text"),
        ("1,a\n2,NULL\n", ["--column", "2"], "may be NULL or a text"),
        ("1\ta\n2\t\n", ["--column", "2"], "may be NULL or a text"),
        ("1|a,b\n2|c,d\n", ["--column", "2"], "give --delimiter"),
        ("a,b\nc,d\n", ["--column", "1", "--format", "copy"], "give --delimiter"),
        ("a\nb\n", ["--column", "2", "--format", "copy"], "no column 2, but only 1"),
    ],
)
def test_messages_are_not_guessed_at(job, content, options, cause):
    assert cause in job("sign", content, "--messages", *options).refusal()


@pytest.mark.parametrize("delimiter", ",|\t")
@pytest.mark.parametrize("row", ["a\\tb#1", '"a"#1', "NULL#1", "a#b#", "a"])
def test_a_late_doubt_leaves_its_row_unsigned_and_as_it_was(job, delimiter, row):
    content = ("m#n\n" + "a#1\n" * 300 + row + "\n").replace("#", delimiter)
    done = job("sign", content, "--messages", "--column", "m").expect(3)
    assert done.counts == (301, 300, 0, 1)
    assert done.output().splitlines()[-1] == content.encode().splitlines()[-1]


def test_digests_are_not_guessed_at(job):
    table = f"file,sha256,etag\na,,{secret(0).hex()}\n"
    assert "choose with --column" in job("sign", table).refusal()
    assert "but etag does" in job("sign", table, "--column", "sha256").refusal()
    assert job("sign", table, "--column", "etag").expect().counts == (1, 1, 0, 0)
    assert "--format raw" in job("sign", b"".join(map(secret, range(64)))).refusal()


def test_rows_that_two_stray_quotes_swallow_are_not_left_unsigned_in_silence(job):
    content = "".join(f"{secret(0).hex()},{note}\n" for note in ("a", "b", '"c', "d", 'e"'))
    assert "look like rows" in job("sign", content, "--column", 1).expect(3).rejects[0][2]
    assert job("sign", content, "--column", 1, "--format", "plain").expect().counts == (5, 5, 0, 0)


def test_a_last_message_with_no_newline_is_warned_of(job):
    for end in ("", "\n"):
        done = job("sign", "id,m\n1,pay 1" + end, "--messages", "--column", "m").expect()
        assert ("cut short" in done.stderr) == (not end)


def test_pss_signatures_verify(job, key):
    options = ["--padding", "pss", "--hash", "sha384", "--salt-length", 0, "--encoding", "base64"]
    signature = job("sign", "hello\n", "--messages", *options).expect().output()
    key.public.verify(base64.b64decode(signature), b"hello", pss(0, "sha384"), hash_named("sha384"))
