"""What goes to a machine that has a GPU and little else: the bundle, and check.sh."""

import re
import tarfile

import pytest
from programs import BUILD, PTXSIM, ROOT, output_of, run


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    tarball = tmp_path_factory.mktemp("bundle") / "bireme.tar.gz"
    output_of(ROOT / "deploy/bundle.sh", tarball, BUILD)
    return tarball


def test_the_bundle_is_small_and_runs_from_anywhere_on_its_own_libraries(bundle, key, tmp_path):
    assert bundle.stat().st_size < 50e6
    with tarfile.open(bundle) as archive:
        assert "bireme/licenses/libc6" in archive.getnames()
    folder = tmp_path / "a folder"
    folder.mkdir()
    output_of("tar", "-xzf", bundle, "-C", folder)
    link = tmp_path / "bireme"
    link.symlink_to(folder / "bireme/bin/bireme")

    assert b"bireme serve" in output_of(link, "serve", "--help")
    assert output_of(link, "sign", "--key-file", key.path, "-") == key.sign(b"")
    done = run(link, "jwks", "--key-file", key.path, env={"LD_DEBUG": "libs"})
    assert b'"keys"' in done.stdout
    log = done.stderr.decode()
    loaded = re.findall(r"calling init: (.*)", log[log.index("library=libgrpc++") :])
    assert len(loaded) > 20
    assert [path for path in loaded if not path.startswith(str(folder))] == []


def test_the_bundle_runs_a_job_with_no_mpi_installed(bundle, key, tmp_path):
    output_of("tar", "-xzf", bundle, "-C", tmp_path)
    (tmp_path / "in").write_text(key.encrypt(b"key").hex() + "\n", "utf-16")
    job = ["job", "decrypt", "--key-file", key.path, "--out", tmp_path / "out", tmp_path / "in"]
    done = run(tmp_path / "bireme/bin/bireme", *job, env={"LD_DEBUG": "libs"})
    assert (tmp_path / "out/in").read_text("utf-16") == "6b6579\n"
    log = done.stderr.decode()
    loaded = re.findall(r"calling init: (.*)", log[log.index("library=libmpi") :])
    assert any(path.endswith("UTF-16.so") for path in loaded)
    assert [path for path in loaded if not path.startswith(str(tmp_path))] == []


def test_check_builds_the_kernels_alone_and_writes_its_results(bundle, tmp_path):
    results, build = tmp_path / "results.md", BUILD / "gpu-check"
    options = ["--quick", "--bundle", bundle, "--out", results, "--build", build]
    output_of(PTXSIM, ROOT / "tests/gpu/check.sh", *options, env={"CUDAARCHS": "90a-virtual"})
    text = results.read_text()
    for words in ("simulated by ptxsim", "sm_90", "| 4096/4 | passed", "32-bit limbs", "over gRPC"):
        assert words in text
    assert "8 rows: 8 signed" in text
    assert "| mesh | 2048/2 | 1 |" in text

    # With the static runtime, as it is built by default, it needs no library of CUDA's.
    output_of("cmake", "-B", build, "-DBIREME_PTXSIM=OFF", ROOT / "tests/gpu/check")
    output_of("cmake", "--build", build)
    assert b"libcuda" not in output_of("ldd", build / "bin/gpu-check")
    assert b"Microseconds" in output_of(build / "bin/gpu-check", "host", "--quick")
