"""`bireme lab gf2k`."""

import platform
import re

import pytest
from programs import BIN, SANITIZED, bireme, output_of, refusal, run

TOY = ("--field", "x^4+x+1")
PRIVATE = "bireme-gf2k-private 1\nfield x^4+x+1\nexponent 0xb\nend\n"
PUBLIC = "bireme-gf2k-public 1\nfield x^4+x+1\nvalue 0x4\nend\n"


def gf2k(*arguments):
    return bireme("lab", "gf2k", *arguments)


def power(a, e, n):
    """a^e mod n, on integers that stand for polynomials."""

    def product(x, y):
        z = 0
        for bit in f"{x:b}":
            z = min(z << 1, z << 1 ^ n) ^ y * int(bit)
        return z

    c = 1
    for bit in f"{e:b}":
        c = product(c, c)
        c = product(a, c) if bit == "1" else c
    return c


def number_in(path):
    return int(re.search(r"0x\w+", path.read_text())[0], 16)


def key_files(folder, private=PRIVATE, public=PUBLIC, encoding="ascii"):
    (folder / "ours").write_text(private, encoding)
    (folder / "theirs").write_text(public, encoding)
    return folder / "ours", folder / "theirs"


def test_every_method_gives_the_worked_example():
    lines = gf2k("multiply", "0b1101", "x^3+1", *TOY, "--word-bits", 2).decode().splitlines()
    assert [line.split()[-1] for line in lines[1:]] == ["0xf", "0x5", "0x5", "0x5", "0xb", "0xb"]
    assert lines[4].split()[-5:-1] == ["x^4", "10", "16", "0"]


@pytest.mark.parametrize("method", [[], ["--standard"]])
def test_a_power_is_the_inverse_that_aes_uses(method):
    assert gf2k("power", "0x53", 254, "--field", "0x11b", *method) == b"0xca\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("multiply", 1, 1, "--field", "x^4+x^2+1"), "reducible: it has a factor of degree 2"),
        (("bench", "--field", "x^163+x^7+1"), "--field: the polynomial is reducible"),
        (("multiply", 1, "x^4", *TOY), "B: the degree is 4, but an element of GF(2^4) has"),
        (("power", 13, 2, *TOY), "A: this is not a polynomial"),
        (("power", "x", "1e3", *TOY), "E: write the exponent in decimal"),
        (("keygen", "-", "-", *TOY), "a private key needs a file"),
    ],
)
def test_bad_arguments_are_refused_with_the_cause(arguments, cause):
    assert cause in refusal("lab", "gf2k", *arguments)


def test_two_new_keys_share_a_secret(tmp_path):
    a, a_public, b, b_public, out = (tmp_path / str(i) for i in range(5))
    assert b"is broken" in run(BIN / "bireme", "lab", "gf2k", "keygen", a, a_public).stderr
    gf2k("keygen", b, b_public)
    assert b"is broken" in run(BIN / "bireme", "lab", "gf2k", "derive", a, b_public).stderr
    gf2k("derive", a, b_public, "--out", out)
    expected = power(number_in(b_public), number_in(a), 1 << 1279 | 1 << 216 | 1).to_bytes(160)
    assert out.read_bytes() == gf2k("derive", b, a_public) == expected
    assert [path.stat().st_mode & 0o777 for path in (a, out)] == [0o600, 0o600]


def test_no_key_is_overwritten_or_left_half_made(tmp_path):
    ours, theirs = key_files(tmp_path)
    assert "exists" in refusal("lab", "gf2k", "keygen", ours, tmp_path / "new", *TOY)
    assert "exists" in refusal("lab", "gf2k", "keygen", tmp_path / "new", theirs, *TOY)
    assert "exists" in refusal("lab", "gf2k", "derive", ours, theirs, "--out", ours)
    assert {path: path.read_text() for path in tmp_path.iterdir()} == {
        ours: PRIVATE,
        theirs: PUBLIC,
    }


@pytest.mark.parametrize(
    ("old", "new", "encoding"),
    [("\n", "\r\n", "utf-8-sig"), ("\n", "\n\n", "utf-16"), ("x^4+x+1", "0x13", "ascii")],
)
def test_a_key_survives_an_editor(tmp_path, old, new, encoding):
    files = key_files(tmp_path, PRIVATE.replace(old, new), PUBLIC.replace(old, new), encoding)
    assert gf2k("derive", *files) == bytes([power(4, 11, 0x13)])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("private", "public", 'ours: the file does not start with "bireme-gf2k-private"'),
        ("public 1", "public 2", "theirs: the file is not of version 1"),
        ("0xb\nend\n", "0xb", "ours: the file is damaged"),
        ("0xb", "0xbad", "ours: its exponent is not a number from 1 to 2^4 - 2"),
        ("0xb", "0x0", "ours: its exponent"),
        ("0x4", "0x1", "theirs: its value is 0 or 1"),
        ("0x4", "0x14", "theirs: its value: the degree is 4"),
        ("x+1\nvalue", "1\nvalue", "theirs: its field: the polynomial is reducible"),
        ("x+1\nvalue", "x^3+1\nvalue", "different fields"),
    ],
)
def test_a_bad_key_is_refused_with_the_cause(tmp_path, old, new, cause):
    files = key_files(tmp_path, PRIVATE.replace(old, new), PUBLIC.replace(old, new))
    error = refusal("lab", "gf2k", "derive", *files)
    assert cause in error
    assert "0xb" not in error


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86 build")
@pytest.mark.skipif(SANITIZED, reason="QEMU cannot map a sanitizer's shadow memory")
@pytest.mark.parametrize(("cpu", "timed"), [("qemu64", 0), ("Westmere", 4)])
def test_the_instruction_is_used_only_where_the_cpu_has_it(cpu, timed):
    emulated = ("qemu-x86_64", "-cpu", cpu, BIN / "bireme-lab", "gf2k")
    assert output_of(*emulated, "power", "0x53", 254, "--field", "0x11b") == b"0xca\n"
    lines = output_of(*emulated, "bench", *TOY, "--milliseconds", 1).decode().splitlines()
    assert sum(line.startswith("instruction") for line in lines) == timed
    assert ("lacks PCLMULQDQ" in lines[-1]) == (timed == 0)
