"""What the audit log's lines hold, and that no result leaves without one."""

import queue
import shutil

import pytest
from bireme.v1 import bireme_pb2 as pb
from calls import Code, decrypt_batch, sign_batch
from deployment import bearer, caller
from keys import digest_of
from programs import wait_until
from versions import DIGEST, by, fingerprint, sign

LOG = '[log]\naudit = "audit.log"\n'


def test_a_line_has_the_fingerprint_and_the_id_of_its_request(site, key, new_key):
    site.write("keys/web/2.pem", new_key)
    site.configure(LOG)
    for _ in range(2):
        with site.serve() as server:
            items = [{"digest": DIGEST, "key": name} for name in ("web/1", "web/2", "other")]
            server.rpc.SignBatch(pb.SignBatchRequest(items=items))
            sign(server)
    lines = site.audit()
    prints = [None, fingerprint(key), fingerprint(new_key), fingerprint(new_key)]
    assert [line["fingerprint"] for line in lines] == prints * 2
    ids = [line["request_id"] for line in lines]
    assert [ids.index(one) for one in ids] == [0, 0, 0, 3, 4, 4, 4, 7]
    assert not any("digests" in line for line in lines)


def test_a_key_can_have_each_digest_that_it_signs_recorded(site, key):
    site.write("keys/plain.pem", key)
    site.configure(LOG + "[keys.web]\nrecord_digests = true")
    digests = [digest_of(i) for i in range(4)]
    with site.serve() as server:
        items = [{"digest": digest} for digest in [*digests[:2], b"short", digests[2]]]
        items.append({"digest": digests[3], "key": "plain"})
        server.rpc.SignBatch(pb.SignBatchRequest(key="web", items=items))
        server.rpc.SignBatch(sign_batch("web", [bytes(48)], padding="PSS", hash="SHA384"))
        server.rpc.DecryptBatch(decrypt_batch("web", [key.encrypt(b"secret")]))
    assert [(x["key"], x.get("hash"), x.get("digests")) for x in site.audit()] == [
        ("plain", None, None),
        ("web", "sha256", [digest.hex() for digest in digests[:3]]),
        ("web", None, None),
        ("web", "sha384", ["00" * 48]),
        ("web", None, None),
    ]


def test_a_call_whose_request_never_came_is_given_no_operation(site):
    site.configure(LOG)
    with site.serve() as server:
        never = queue.SimpleQueue()
        call = server.channel.stream_unary("/bireme.v1.Rsa/Sign").future(iter(never.get, None))
        server.rpc.ListKeys(pb.ListKeysRequest())  # The call above has arrived by now.
        call.cancel()
        never.put(None)
        wait_until(lambda: len(site.audit()) == 2)
    (line,) = [line for line in site.audit() if line["call"] == "Sign"]
    assert (line["operation"], line["count"], line["outcome"]) == (None, 0, "CANCELLED")


def test_a_file_that_is_deleted_is_made_anew_for_the_very_next_line(site, key):
    site.configure(LOG)
    with site.serve() as server:
        for _ in range(20):
            (site.folder / "audit.log").unlink()
            assert sign(server) == by(1, key)
            assert [line["call"] for line in site.audit()] == ["Sign"]


def test_no_result_leaves_while_its_folder_is_gone(site, key):
    logs = site.folder / "logs"
    logs.mkdir()
    with site.serve("--audit-log", logs / "audit.log") as server:
        shutil.rmtree(logs)
        assert sign(server) == Code.UNAVAILABLE
        assert (site.get("/readyz")[0], site.metric("bireme_audit_failures_total")) == (503, 1)
        site.write("keys/added.pem", key)
        site.reload()
        logs.mkdir()
        assert sign(server) == by(1, key)
    calls = [line["call"] for line in site.audit("logs/audit.log")]
    assert calls == ["AuditResumed", "KeyEnabled", "Sign"]


def test_changes_to_keys_and_callers_have_lines_before_the_calls_that_follow(site, key, new_key):
    site.configure(
        LOG + caller("a", 'web = "sign"') + caller("b", 'web = "sign"') + caller("c", "")
    )
    with site.serve() as server:
        site.write("keys/web/2.pem", new_key)
        site.reload()
        sign(server, metadata=bearer("a"))
        site.write("keys/web.disabled", "")
        site.reload()
        site.write("keys/web.destroyed", key.public_pem())
        site.reload()
        callers = caller("a", 'web = "decrypt"') + caller("c", "") + caller("d", "")
        site.configure(f'{LOG}{callers}[keys.web]\npolicy = "sign"')
        site.reload()
        (site.folder / "keys/web/2.pem").unlink()
        site.reload()
    fields = ["call", "caller", "key", "version", "fingerprint"]
    first, second = ("web", 1, fingerprint(key)), ("web", 2, fingerprint(new_key))
    assert [tuple(line[field] for field in fields) for line in site.audit()] == [
        ("KeyEnabled", None, *second),
        ("KeyPromoted", None, *second),
        ("Sign", "a", *second),
        ("KeyDisabled", None, *first),
        ("KeyDestroyed", None, *first),
        ("CallerChanged", "a", None, None, None),
        ("CallerAdded", "d", None, None, None),
        ("CallerRemoved", "b", None, None, None),
        ("KeyPolicyChanged", None, "web", None, None),
        ("KeyRemoved", None, *second),
    ]


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_standard_output_may_be_a_file_with_no_name(site, key, name):
    script = 'f=$(mktemp); exec 3>"$f"; rm "$f"; tail -f --pid=$$ /dev/fd/3 & exec "$@" >&3'
    with site.serve("--audit-log", name, under=["bash", "-c", script, "bash"]) as server:
        assert sign(server) == by(1, key)
