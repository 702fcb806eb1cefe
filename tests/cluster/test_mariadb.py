"""Exports of a real MariaDB server. The output must be what it exports for the plaintexts."""

import getpass
import itertools
import re
import subprocess
import tempfile
from pathlib import Path

import pytest
from awkward import NOTES
from jobs import secret
from keys import oaep
from programs import output_of, run, wait_until

ROWS = 330
PLAIN_ROWS = 300  # More than a job looks at to find the layout.
FIELDS = {
    "tabs": ("", "copy"),
    "bars": ("FIELDS TERMINATED BY '|'", "copy"),
    "commas": ("FIELDS TERMINATED BY ','", "copy"),
    "commas and quotes": ("""FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"'""", "mysql"),
    "all in quotes": ("""FIELDS TERMINATED BY ';' ENCLOSED BY '"'""", "mysql"),
}


def note_of(i):
    return "plain" if i < PLAIN_ROWS else NOTES[i % len(NOTES)]


class Server:
    def __init__(self, folder):
        self.folder = folder
        self.client = [
            "--no-defaults",
            f"--socket={folder}/socket",
            "--default-character-set=utf8mb4",
        ]
        self._numbers = itertools.count()

    def __call__(self, statement):
        return output_of("mariadb", *self.client, "-NB", "test", stdin=statement.encode())

    def new_path(self):
        return self.folder / f"export{next(self._numbers)}"

    def export(self, query, fields):
        path = self.new_path()
        self(f"{query} INTO OUTFILE '{path}' {FIELDS[fields][0]}")
        return path.read_bytes()


@pytest.fixture(scope="module")
def sql(pairs):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # A socket's path must be short.
        (Path(folder) / "test").mkdir()
        server = Server(Path(folder))
        options = [
            f"--datadir={folder}",
            f"--socket={folder}/socket",
            f"--user={getpass.getuser()}",
        ]
        options += ["--skip-networking", "--skip-grant-tables", "--skip-innodb"]
        options += ["--default-storage-engine=MyISAM", "--character-set-server=utf8mb4"]
        command = ["/usr/sbin/mariadbd", "--no-defaults", *options, f"--log-error={folder}/log"]
        with subprocess.Popen(command) as process:
            try:
                ping = ["mariadb-admin", *server.client, "ping"]
                wait_until(lambda: process.poll() is not None or run(*ping).returncode == 0)
                assert process.poll() is None, (Path(folder) / "log").read_text()
                rows = []
                for i in range(ROWS):
                    values = (
                        [f"x'{x.hex()}'" for x in pairs[i % 12]] if i % 50 != 49 else ["NULL"] * 2
                    )
                    rows.append(f"({i}, x'{note_of(i).encode().hex()}', {', '.join(values)})")
                server("CREATE TABLE t (id int PRIMARY KEY, note text, wrapped blob, plain blob)")
                server("INSERT INTO t VALUES " + ",".join(rows))
                yield server
            finally:
                process.kill()


@pytest.mark.parametrize(
    "columns", ["id, note, HEX({})", "TO_BASE64({}), note", "note, HEX({}), id"]
)
@pytest.mark.parametrize("fields", FIELDS)
def test_an_export_decrypts_to_the_export_of_its_plaintexts(job, sql, fields, columns):
    for order in ("ASC", "DESC"):  # The first escape comes late, or at once.
        wrapped, plain = (
            sql.export(f"SELECT {columns.format(name)} FROM t ORDER BY id {order}", fields)
            for name in ("wrapped", "plain")
        )
        done = job("decrypt", wrapped).expect()
        assert done.output() == plain
        assert done.counts == (ROWS, ROWS - 6, 6, 0)


@pytest.mark.parametrize("fields", FIELDS)
def test_a_rewrapped_export_loads_again(job, sql, other_key, to, fields):
    export = sql.export("SELECT id, note, HEX(wrapped) FROM t WHERE id > 20 ORDER BY id", fields)
    (path := sql.new_path()).write_bytes(job("rewrap", export, *to).expect().output())
    moved = sql(f"""
        CREATE TEMPORARY TABLE moved (id int, note text, dek text);
        LOAD DATA INFILE '{path}' INTO TABLE moved {FIELDS[fields][0]};
        SELECT id, HEX(note), dek FROM moved WHERE id >= {PLAIN_ROWS}""")
    rows = [line.split("\t") for line in moved.decode().splitlines()]
    assert [int(i) for i, _, _ in rows] == list(range(PLAIN_ROWS, ROWS))
    for i, note, dek in rows:
        assert bytes.fromhex(note).decode() == note_of(int(i))
        assert other_key.private.decrypt(bytes.fromhex(dek), oaep()) == secret(int(i) % 12)


@pytest.mark.parametrize("fields", FIELDS)
def test_what_is_signed_is_what_the_table_holds(job, sql, key, fields):
    rows = f"SELECT id, IF(id = {ROWS - 1}, NULL, note) FROM t WHERE id >= {PLAIN_ROWS} ORDER BY id"
    export, options = sql.export(rows, fields), ["--messages", "--column", 2]
    assert "--format " + FIELDS[fields][1] in job("sign", export, *options).refusal()
    done = job("sign", export, *options, "--format", FIELDS[fields][1]).expect()
    signatures = [key.sign(note_of(i).encode()).hex() for i in range(PLAIN_ROWS, ROWS - 1)]
    assert re.findall("[0-9a-f]{512}", done.output().decode()) == signatures


@pytest.mark.parametrize("options", [[], ["--compact", "--hex-blob"], ["--compact", "-t"]])
def test_a_dump_is_refused_with_a_command_that_works(job, sql, to, options):
    dump = output_of("mariadb-dump", *sql.client, *options, "test")
    error = job("rewrap", dump, *to).unpublished()
    assert "an SQL dump" in error
    command, path = re.search("`(SELECT .*?)`", error)[1], sql.new_path()
    command = command.replace("COLUMN", "wrapped").replace("TABLE", "t")
    sql(command.replace("table.tsv", str(path)))
    assert job("rewrap", path.read_bytes(), *to).expect().counts == (ROWS, ROWS - 6, 6, 0)
