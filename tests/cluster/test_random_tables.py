"""Seeded random tables with awkward text, in every dialect. $BIREME_LONG makes many more."""

import base64
import os
import random
import re
from collections import Counter

import pytest
from awkward import WRITERS, random_text
from jobs import b64
from keys import oaep

ROUNDS = 300 if os.environ.get("BIREME_LONG") else 20
SPELLINGS = [
    (bytes.hex, "([0-9a-f]{768})", bytes.fromhex),
    (b64, "([A-Za-z0-9+/]{512})", base64.b64decode),
]


def random_rows(rng, spell, ciphertexts):
    """Returns them, and their columns of ciphertexts. Awkward text and further such columns may
    each start late, or never."""
    kinds = ["value", *rng.choices(["text", "text", "number", "later value"], k=rng.randint(1, 3))]
    rng.shuffle(kinds)
    count = rng.choice([3, 30, 290])
    awkward_from, values_from = (rng.choice([0, count * 9 // 10, count]) for _ in range(2))
    share = rng.choice([0.1, 1])

    def cell(kind, i):
        if kind == "text":
            return random_text(rng) if i >= awkward_from and rng.random() < share else "plain"
        if kind == "number":
            return i
        filled = (kind == "value" or i >= values_from) and (i == 0 or rng.random() < 0.95)
        return spell(rng.choice(ciphertexts)) if filled else None

    rows = [[cell(kind, i) for kind in kinds] for i in range(count)]
    return rows, [n for n, kind in enumerate(kinds) if "value" in kind and any(r[n] for r in rows)]


@pytest.fixture(scope="module")
def plaintext_of(pairs):
    return dict(pairs)


@pytest.mark.parametrize("name", WRITERS)
def test_a_rewrap_moves_all_and_changes_nothing_else_or_does_not_exit_0(
    job, other_key, plaintext_of, to, name
):
    (write, format), tally = WRITERS[name], Counter()
    for seed in range(ROUNDS):
        rng = random.Random(f"{name} {seed}")
        delimiter, (spell, pattern, decode) = rng.choice(",;|\t"), rng.choice(SPELLINGS)
        rows, columns = random_rows(rng, spell, list(plaintext_of))
        named = name == "JSON Lines" or rng.random() < 0.5
        header = [[f"c{n + 1}" for n in range(len(rows[0]))]] * (named and name != "JSON Lines")
        content = "".join(write(row, delimiter) for row in header + rows)
        old = re.compile("(" + "|".join(re.escape(spell(c)) for c in plaintext_of) + ")")
        given = old.split(content)

        told = ["--format", format, "--delimiter", delimiter]
        every = [w for n in columns for w in ("--column", f"{'c' * named}{n + 1}")]
        for options in (rng.choice([[], every[:2], every]), every + told):
            done = job("rewrap", content, *to, *options)
            tally[done.status] += "--format" not in options
            allowed = (0,) if "--format" in options else (0, 1, 3)
            assert done.status in allowed, (seed, done.stderr)
            if done.status == 1:
                done.unpublished()
                continue
            output = done.output().decode()
            assert old.sub("", re.sub(pattern, "", output)) == "".join(given[::2]), seed
            if done.status == 0:
                moved = re.split(pattern, output)
                assert moved[::2] == given[::2], seed
                i = rng.randrange(1, len(given), 2)
                plaintext = other_key.private.decrypt(decode(moved[i]), oaep())
                assert plaintext == plaintext_of[decode(given[i])]
    print(name, dict(tally))
    assert tally[0] >= ROUNDS / 3


@pytest.mark.parametrize("name", WRITERS)
def test_a_signature_is_of_the_text_that_was_written_or_is_not_made(job, key, name):
    (write, format), signatures = WRITERS[name], {}
    for seed in range(ROUNDS):
        rng = random.Random(f"sign {name} {seed}")
        delimiter, share = rng.choice(",;|\t"), rng.choice([0.1, 1])
        texts = [random_text(rng) if rng.random() < share else "plain" for _ in range(12)]
        if name == "unescaped":
            texts = [re.sub(f"[{delimiter}\r\n]", " ", text) or "plain" for text in texts]
        rows = [[i, text, i] for i, text in enumerate(texts)]
        header = [["c1", "c2", "c3"]] * (name != "JSON Lines")
        content = "".join(write(row, delimiter) for row in header + rows)
        if name == "CSV":  # Python writes an empty text as it does None.
            texts = [text for text in texts if text]
        for text in set(texts) - signatures.keys():
            signatures[text] = key.sign(text.encode()).hex()

        for options in ([], ["--format", format]):
            done = job("sign", content, "--messages", "--column", "c2", *options)
            assert done.status == 0 or not options, (seed, done.stderr)
            if done.status != 1:
                made = re.findall("[0-9a-f]{512}", done.output().decode())
                wanted = [signatures[text] for text in texts]
                assert set(made) <= set(wanted), (seed, content)
                # With commas, an empty text that is not quoted is just what CSV has for NULL.
                as_csv = [
                    signatures[text] for text in texts if text or options or delimiter not in ",;"
                ]
                assert made in (wanted, as_csv) or done.status == 3, (seed, content)
