"""`bireme lab list` and `reproduce`, for every paper."""

import functools
import json
import math

import pytest
from programs import BIN, bireme, output_of, refusal

PAPERS = ["pearson", "nozaki", "paixao", "lim-lee", "hwang", "koc-acar", "kim"]


@functools.cache
def rows_of(paper):
    return json.loads(bireme("lab", "reproduce", paper, "--quick", "--json"))


def test_the_papers_are_listed():
    lines = bireme("lab", "list").decode().splitlines()
    assert [line.split()[0] for line in lines if not line.startswith(" ")] == PAPERS


@pytest.mark.parametrize("paper", PAPERS)
def test_every_row_is_whole_and_every_count_holds(paper):
    rows = rows_of(paper)
    assert len({row["row"] for row in rows}) == len(rows) > 5
    for row in rows:
        assert row.keys() - {"note"} == {"paper", "row", "kind", "published", "ours", "holds"}
        assert row["paper"] == paper
        assert row["kind"] in ("count", "model", "timing")
        assert math.isfinite(row["published"] + row["ours"])
        assert row["holds"] or row["kind"] != "count", row


def test_the_table_gives_a_verdict_for_each_row():
    lines = bireme("lab", "reproduce", "hwang", "--quick").decode().splitlines()
    for row in rows_of("hwang"):
        (line,) = (line for line in lines if line.startswith(row["row"] + "  "))
        assert row["kind"] == "timing" or ("holds" if row["holds"] else "differs") in line


def test_paixaos_theory_holds_but_not_his_rprime_as_printed():
    rows = rows_of("paixao")
    theory = [row for row in rows if row["row"].endswith("in theory")]
    assert len(theory) == 18
    assert all(row["holds"] for row in theory)
    assert [row["ours"] for row in rows if row["kind"] == "count"] == [2, 3]
    (printed,) = (row for row in rows if row["row"].startswith("RPrime as printed"))
    assert 35 < printed["ours"] < 55


def test_hwangs_figures_hold_but_for_the_proposed_method():
    rows = rows_of("hwang")
    differing = {r["row"]: r["ours"] for r in rows if r["kind"] != "timing" and not r["holds"]}
    assert {name: round(ours, 2) for name, ours in differing.items()} == {
        "Estimate: proposed, as printed": 1_419_834,
        "Estimate: proposed, both primes": 2_836_636,
        "Estimate: proposed, all channels": 10_761_176,
        "Estimate over traditional, all channels": 1.7,
        "Estimate over CRT, all channels": 0.5,
        "Simulation: proposed, all channels": 52_675_280,
        "Simulation over CRT, all channels": 0.67,
    }


def test_an_unknown_paper_is_refused_with_the_known_ones():
    assert "lim-lee" in refusal("lab", "reproduce", "rivest", status=2)


@pytest.mark.parametrize(
    "command",
    [
        "pearson sign --key-file - -",
        "cox-rower sign --allow-weak --key-file - -",
        "cox-rower sign --allow-weak --key-file {key} --password-file - -",
        "kim sign --key -",
        "kim agree --key - --peer -",
        "gf2k derive - -",
    ],
)
def test_standard_input_is_not_read_twice(key, command):
    words = [word.format(key=key.path) for word in command.split()]
    error = refusal("lab", *words, stdin=key.path.read_bytes())
    assert "only one file can be standard input" in error


def test_only_its_own_program_holds_the_lab():
    programs = ["bireme", "bireme-job", "bireme-lab", "bireme-server"]
    holders = [name for name in programs if b"bireme::lab::" in output_of("nm", "-C", BIN / name)]
    assert holders == ["bireme-lab"]
