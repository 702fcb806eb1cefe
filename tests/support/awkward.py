"""Texts that are hard on a table's reader, and the ways in which real writers spell a table."""

import csv
import io
import json

NOTES = [
    "plain",
    'a "quote", a comma',
    '"opens',
    "two\nlines\r\n",
    "tab\t\\",
    'shuts"',
    "\xe9\u4e2d",
    "",
    "NULL",
    "\\N",
    '"all quoted"',
    "C:\\new|dir;x",
    '24" monitor',
]
PIECES = [
    '"',
    '"',
    "\\",
    ",",
    ";",
    "|",
    "\t",
    "\n",
    "\r\n",
    " ",
    "a",
    "n",
    "N",
    "NULL",
    "\xe9",
    "'",
]


def random_text(rng):
    return (
        rng.choice(NOTES)
        if rng.random() < 0.3
        else "".join(rng.choices(PIECES, k=rng.randrange(7)))
    )


def _escaped(text, letters):
    return "".join(letters.get(c, c) for c in text)


def rfc4180(quoting):
    def write(row, delimiter):
        out = io.StringIO()
        csv.writer(out, delimiter=delimiter, quoting=quoting).writerow(row)
        return out.getvalue()

    return write


def postgres_text(row, delimiter):
    letters = {"\\": "\\\\", delimiter: "\\" + delimiter, "\n": "\\n", "\r": "\\r", "\t": "\\t"}
    return delimiter.join("\\N" if x is None else _escaped(str(x), letters) for x in row) + "\n"


def mysql(row, delimiter):
    letters = {c: "\\" + c for c in ("\\", delimiter, "\n")}
    return delimiter.join("\\N" if x is None else _escaped(str(x), letters) for x in row) + "\n"


def mysql_enclosed(row, delimiter):
    def spell(x):
        if not isinstance(x, str):
            return "\\N" if x is None else str(x)
        return '"' + _escaped(x, {c: "\\" + c for c in '\\"\n'}) + '"'

    return delimiter.join(map(spell, row)) + "\n"


def spark(row, delimiter):
    """It escapes only within quotes, and quotes only where it must."""

    def spell(x):
        if x is None or (x != "" and not set(str(x)) & set(delimiter + '"\r\n')):
            return "" if x is None else str(x)
        return '"' + _escaped(x, {c: "\\" + c for c in '\\"'}) + '"'

    return delimiter.join(map(spell, row)) + "\n"


def unescaped(row, delimiter):
    """As `paste` or a careless script writes, having replaced what it cannot write."""
    letters = dict.fromkeys(delimiter + "\r\n", " ")
    return delimiter.join("" if x is None else _escaped(str(x), letters) for x in row) + "\n"


def json_line(row, _delimiter):
    return json.dumps({f"c{i + 1}": x for i, x in enumerate(row)}) + "\n"


# Each with the --format that names it.
WRITERS = {
    "CSV": (rfc4180(csv.QUOTE_MINIMAL), "csv"),
    "quoted CSV": (rfc4180(csv.QUOTE_NONNUMERIC), "csv"),
    "PostgreSQL": (postgres_text, "copy"),
    "MySQL": (mysql, "copy"),
    "MySQL with quotes": (mysql_enclosed, "mysql"),
    "Spark": (spark, "spark"),
    "unescaped": (unescaped, "plain"),
    "JSON Lines": (json_line, "jsonl"),
}
