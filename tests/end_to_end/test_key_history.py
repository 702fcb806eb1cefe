"""A version is one key for ever, and a missing file brings no old version into use."""

import shutil

import pytest
from bireme.v1 import bireme_pb2 as pb
from calls import Code, failure
from versions import by, encrypted, fingerprint, problems, sign

REFUSED = Code.FAILED_PRECONDITION


def fingerprints(server):
    return [v.fingerprint for v in server.rpc.ListKeys(pb.ListKeysRequest()).keys[0].versions]


def test_a_file_that_holds_another_key_is_not_taken(site, key, new_key):
    with site.serve() as server:
        assert f"serving web/1, fingerprint {fingerprint(key)}" in server.log()
        site.write("keys/web.pem", new_key)
        assert f"a different key, with fingerprint {fingerprint(new_key)}" in site.reload()
        assert (sign(server), problems(server)) == (by(1, key), 1)
        assert fingerprints(server) == [fingerprint(key)]

        site.write("keys/web.pem", encrypted(key, "another form of the same key"))
        site.write("keys/web.password", "another form of the same key")
        site.reload()
        assert (sign(server), problems(server)) == (by(1, key), 0)


@pytest.mark.parametrize("absence", ["removed", "disabled"])
def test_a_number_is_remembered_while_its_key_is_not_served(site, key, new_key, absence):
    keys = site.folder / "keys"
    with site.serve() as server:
        (keys / "web.pem").unlink() if absence == "removed" else site.write("keys/web.disabled", "")
        site.reload()
        site.write("keys/web.pem", new_key)
        if absence == "disabled":
            (keys / "web.disabled").rename(keys / "web.enabled")
        assert "a different key" in site.reload()
        assert (sign(server, "web/1"), problems(server)) == (Code.NOT_FOUND, 1)
        site.write("keys/web.pem", key)
        site.reload()
        assert (sign(server), problems(server)) == (by(1, key), 0)


def test_a_missing_primary_does_not_give_way_to_an_older_version(site, key, new_key):
    second = site.write("keys/web/2.pem", new_key)
    with site.serve() as server:
        second.unlink()
        assert "web/2 was the primary version and is missing" in site.reload()
        assert (sign(server), sign(server, "web/1"), problems(server)) == (REFUSED, by(1, key), 1)
        site.write("keys/web/2.pem", new_key)
        site.reload()
        assert (sign(server), problems(server)) == (by(2, new_key), 0)
        site.write("keys/web/2.disabled", "")
        site.reload()
        assert (sign(server), problems(server)) == (by(1, key), 0)


def test_a_folder_that_is_copied_anew_serves_nothing_wrong_at_any_step(site, key, new_key):
    files = {"web.pem": key, "web/3.pem": key, "web/2.pem": new_key}
    files |= {"web.disabled": "", "web/2.primary": ""}
    for name, content in files.items():
        site.write(f"keys/{name}", content)
    with site.serve() as server:
        shutil.rmtree(site.folder / "keys")
        (site.folder / "keys").mkdir()
        site.reload()
        for name, content in files.items():
            site.write(f"keys/{name}", content)
            site.reload()
            assert sign(server) in (REFUSED, by(2, new_key)), name
            assert sign(server, "web/1") == REFUSED, name
            assert (problems(server) == 0) == (name == "web/2.primary")
        assert sign(server) == by(2, new_key)


@pytest.mark.parametrize("table", ["[keys.web]", "[keys.web.versions.1]"])
def test_a_configuration_that_is_cut_short_enables_nothing(site, key, table):
    site.configure(f"{table}\ndisabled = true")
    with site.serve() as server:
        site.configure(table)
        assert "write `disabled = false`" in site.reload()
        assert (sign(server), problems(server)) == (REFUSED, 1)
        site.configure(f"{table}\ndisabled = false")
        site.reload()
        assert (sign(server), problems(server)) == (by(1, key), 0)


@pytest.mark.parametrize("marker", ["web.pem.disabled", "web/2.disabled", "web/1.pem.disabled"])
def test_a_marker_that_disables_nothing_is_a_problem(site, marker):
    site.write(f"keys/{marker}", "")
    with site.serve() as server:
        assert problems(server) == 1
        assert marker in server.log()


def test_two_primary_markers_decide_nothing(site, key, new_key):
    site.write("keys/web/2.pem", new_key)
    site.write("keys/web.primary", "")
    with site.serve() as server:
        site.write("keys/web/2.primary", "")
        assert "each name a primary version" in site.reload()
        assert sign(server) == by(1, key)
    assert "each name a primary version" in site.error()


def test_a_padding_that_cannot_fail_needs_the_version_after_the_first_has_gone(site, new_key):
    site.write("keys/web/2.pem", new_key)
    (site.folder / "keys/web.pem").unlink()
    with site.serve("--policy", "web=decrypt-pkcs1") as server:
        request = pb.DecryptRequest(key="web", ciphertext=bytes(256), scheme={"padding": "PKCS1"})
        assert "name one, as web/2" in failure(server.rpc.Decrypt, request, Code.INVALID_ARGUMENT)


def test_the_public_key_of_a_disabled_or_destroyed_version_can_be_had(
    site, key, new_key, other_key
):
    site.write("keys/web.disabled", "")
    site.write("keys/web/2.destroyed", new_key.public_pem())
    site.write("keys/web/3.pem", other_key)
    site.configure('[http]\npublic_keys = ["web"]')
    with site.serve() as server:
        assert fingerprints(server) == [fingerprint(k) for k in (key, new_key, other_key)]
        for number, which in [(1, key), (2, new_key)]:
            reply = server.rpc.GetPublicKey(pb.GetPublicKeyRequest(key=f"web/{number}"))
            assert reply.pem.encode() == which.public_pem()
            assert site.get(f"/keys/web/{number}.pem") == (200, reply.pem)
            assert sign(server, f"web/{number}") == REFUSED
        assert site.get("/keys/web.jwks")[1].count('"kty"') == 1


def test_a_file_with_the_same_bytes_is_not_loaded_again(site, key):
    site.write("keys/web.pem", encrypted(key, "secret"))
    password = site.write("keys/web.password", "secret")
    with site.serve() as server:
        password.unlink()  # So that loading it would fail.
        site.write("keys/web.pem", (site.folder / "keys/web.pem").read_bytes())
        site.reload()
        assert (sign(server), problems(server)) == (by(1, key), 0)
