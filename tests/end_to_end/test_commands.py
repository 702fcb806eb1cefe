"""Usage, `bireme doctor` and `bireme bench`. No test here depends on a speed."""

import json

import pytest
from programs import Server, bireme, refusal

FILE = ["--key-file", "absent.pem"]  # Usage is checked before any file is opened.


@pytest.fixture(scope="module")
def doctor():
    return json.loads(bireme("doctor", "--json"))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "Subcommands"),
        (["sing"], "sing"),
        (["keygen"], "--out is required"),
        (["keygen", "--bits", "many", "--out", "k"], "not a number"),
        (["pubkey"], "--key NAME or --key-file FILE"),
        (["pubkey", *FILE, "--key", "web"], "excludes"),
        (["pubkey", *FILE, "--format", "xml"], "xml"),
        (["sign", *FILE], "give a FILE"),
        (["sign", *FILE, "-", "--digest", "00"], "excludes"),
        (["sign", *FILE, "--digest", "0x00"], "hex digits"),
        (["sign", *FILE, "-", "--padding", "oaep"], "oaep"),
        (["sign", *FILE, "-", "--hash", "md5"], "md5"),
        (["sign", *FILE, "-", "--salt-length", "20"], "needs padding pss"),
        (["sign", *FILE, "-", "--padding", "pss", "--salt-length", "-1"], "--salt-length"),
        (["sign", *FILE, "-", "--engine", "abacus"], "abacus"),
        (["sign", *FILE, "-", "--password-file", "-"], "only one of the inputs"),
        (["decrypt", *FILE, "-", "--padding", "pkcs1", "--label", "00"], "needs padding oaep"),
        (["serve"], "--key-file or --key-dir"),
        (["serve", *FILE, "--threads", "0"], "from 1 to"),
        (["serve", *FILE, "--policy", "absent=all"], 'no method "all"'),
        (["bench", "--server", "unix:absent"], "requires --key"),
    ],
)
def test_wrong_usage_exits_with_2(arguments, words):
    assert words in refusal(*arguments, status=2)


@pytest.mark.parametrize(
    "command", ["keygen", "pubkey", "serve", "sign", "decrypt", "bench", "doctor"]
)
def test_each_command_has_help(command):
    assert command in bireme("--help").decode()
    assert f"bireme {command}" in bireme(command, "--help").decode()


def test_doctor_tests_each_engine_or_says_why_not(doctor):
    engines = {engine["name"]: engine for engine in doctor["engines"]}
    assert engines.keys() >= {"ifma", "avx2", "portable"}
    assert engines["portable"]["available"]
    for engine in engines.values():
        assert engine["self_test"] == "passed" if engine["available"] else engine["reason"]
    assert f"{doctor['auto']}: self-test passed (chosen by auto)" in bireme("doctor").decode()


def test_an_engine_asked_for_by_name_signs_or_is_an_error(doctor, key):
    for engine in doctor["engines"]:
        sign = ["sign", "--key-file", key.path, "--engine", engine["name"], "-"]
        if engine["available"]:
            assert bireme(*sign) == key.sign(b"")
        else:
            assert engine["reason"] in refusal(*sign)


def test_bench_gives_a_row_for_each_combination():
    options = ["--engine", "portable,openssl", "--bits", "2048", "--primes", "2,3"]
    report = json.loads(bireme("bench", *options, "--batch", "1,4", "--seconds", "0", "--json"))
    assert (report["format"], report["basis"]) == (1, "measured")
    rows = report["results"]
    assert [(row["engine"], row["primes"], row["batch"]) for row in rows] == [
        (engine, primes, batch)
        for primes in (2, 3)
        for engine, batch in (("portable", 1), ("portable", 4), ("openssl", 1))
    ]
    assert all(row["ops_per_second"] > 0 and row["times_openssl"] > 0 for row in rows)


def test_bench_takes_the_shortest_key(tmp_path):
    bireme("keygen", "--bits", 512, "--allow-weak", "--out", tmp_path / "short.pem")
    with Server("--key-file", tmp_path / "short.pem", "--allow-weak") as server:
        served = ["--server", server.address, "--key", "short"]
        for options in (served, ["--bits", 512, "--allow-weak"]):
            rows = json.loads(bireme("bench", *options, "--seconds", 0, "--json"))["results"]
            assert {row["bits"] for row in rows} == {512}
            assert "openssl" in {row["engine"] for row in rows}


def test_bench_measures_a_server_beside_its_engine_and_openssl(doctor, server):
    table = bireme("bench", "--server", server.address, "--key", "web", "--seconds", "0").decode()
    rows = [line.partition("2048")[0].strip() for line in table.splitlines() if "2048" in line]
    assert rows == [f"{doctor['auto']} over gRPC", doctor["auto"], "openssl"]
