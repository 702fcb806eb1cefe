"""Sweeps on simulated GPUs, under a real Slurm, and by the cloud script."""

import os
import re
import tarfile

import pytest
from namespaces import namespaces
from programs import BIN, PTXSIM, ROOT, SANITIZED, output_of, run
from sweeps import BRIEF, ONE_HOST, column, results, scale

SMALL = ["--bits", "1024", "--allow-weak", "--operations", "1", "--repeats", "1", "--project", "0"]
# Each reading is 6 J above the last, and GPU 1 is at bus 2.
NVML = """
#include <string.h>
int nvmlInit_v2(void) { return 0; }
int nvmlSystemGetDriverVersion(char* text, unsigned n) { return !strncpy(text, "999.1", n); }
int nvmlDeviceGetHandleByPciBusId_v2(const char* id, void** device) {
  static unsigned long long used[2];
  *device = &used[strcmp(id, "00000000:02:00.0") == 0];
  return strncmp(id, "00000000:0", 10) != 0;
}
int nvmlDeviceGetTotalEnergyConsumption(unsigned long long* used, unsigned long long* out) {
  *out = *used += 6000;
  return 0;
}
"""


@pytest.mark.skipif(SANITIZED, reason="a sanitized build has no CUDA")
def test_the_cloud_script_sweeps_two_gpus_and_packs_the_report(tmp_path):
    (tmp_path / "nvml.c").write_text(NVML)
    output_of("cc", "-shared", "-fPIC", "-o", tmp_path / "libnvidia-ml.so.1", tmp_path / "nvml.c")
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 9.0, 999.1\necho 9.0, 999.1\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    (tmp_path / "bireme").write_text(f'#!/bin/sh\n[ $1 = doctor ] || exec {BIN}/bireme "$@"\n')
    (tmp_path / "bireme").chmod(0o755)
    env = ONE_HOST | {
        "PATH": f"{tmp_path}:{os.environ['PATH']}",
        "LD_LIBRARY_PATH": str(tmp_path),
        "BIREME": str(tmp_path / "bireme"),
    }
    options = ["--kernel", "channel", "--primes", "2", "--batch", "1", "--threads", "1"]
    options += ["--scaling", "weak", *SMALL]
    script = [ROOT / "deploy/cloud/experiment.sh", tmp_path / "run"]
    output_of(PTXSIM, "--devices", "2", *script, *options, env=env)

    rows = results(tmp_path / "run")
    assert column(rows, "engine", "ranks", "workers", "gpus") == [
        ("cuda", 1, 1, 0),
        ("cuda", 2, 2, "0 1"),
    ]
    for row in rows:
        assert "ptxsim" in row["gpu"]
        assert row["driver"].startswith("999.1 (CUDA ")
        assert 0 < row["transfer_share"] < 1
        operations = 6 * row["workers"] / row["joules_per_operation"]
        assert operations == pytest.approx(round(operations), abs=0.01)
        assert operations >= row["workers"]
    with tarfile.open(tmp_path / "run.tar.gz") as archive:
        assert "run/report.html" in archive.getnames()


def test_the_cloud_script_refuses_a_machine_with_no_gpu(tmp_path):
    (tmp_path / "nvidia-smi").symlink_to("/bin/false")
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    done = run(ROOT / "deploy/cloud/experiment.sh", tmp_path / "run", env=env)
    assert (done.returncode, b"finds no GPU" in done.stderr) == (1, True)


def test_the_emulators_kernels_are_swept_and_labelled(tmp_path):
    options = ["--engine", "cuda-emulated", "--kernel", "channel,mesh", "--batch", "1", *SMALL]
    scale(*options, "--out", tmp_path)
    assert column(results(tmp_path), "kernel", "basis") == [
        ("channel", "emulated"),
        ("mesh", "emulated"),
    ]
    assert "says nothing of a GPU" in (tmp_path / "report.html").read_text()


def test_slurm_runs_the_sweep_script_and_requeues_it(tmp_path, monkeypatch):
    if os.geteuid() != 0:
        pytest.skip("slurmd must run as root")
    monkeypatch.setenv("PATH", os.environ["PATH"] + ":/usr/sbin")
    # This srun holds two ranks back until the job has been requeued.
    (tmp_path / "srun").write_text(
        '#!/bin/sh\necho "$@" >>srun.log\ncase "$SLURM_RESTART_COUNT $*" in " "*ntasks=2*)\n'
        '  touch waiting; exec sleep 1000;;\nesac\nexec /usr/bin/srun "$@"\n'
    )
    (tmp_path / "srun").chmod(0o755)
    script = f"""
        export BIREME={BIN}/bireme PATH=$PWD:$PATH
        srun -n 2 $BIREME scale --ranks 1 --out wrong 2>wrong.log
        id=$(sbatch --parsable --output job.log {ROOT}/deploy/slurm/sweep.sbatch \\
          --engine portable --ranks 1,2,5 --project 0 {" ".join(BRIEF)} --out out)
        state() {{ scontrol show job $id | grep -q "$1"; }}
        until [ -e waiting ] || state FAILED; do sleep 0.05; done
        scancel --batch --signal USR1 $id
        until state 'JobState=PENDING' || state FAILED; do sleep 0.1; done
        sleep 2
        scontrol update job $id StartTime=now
        until state FAILED || state COMPLETED; do sleep 0.1; done"""
    slurm = [
        *namespaces("--net", "--uts", "--wd", tmp_path),
        ROOT / "tests/cluster/one_node_slurm.sh",
    ]
    output_of(*slurm, "sh", "-c", script, env=ONE_HOST)

    assert "scale starts its own ranks" in (tmp_path / "wrong.log").read_text()
    log = (tmp_path / "job.log").read_text()
    assert re.search("1/3.*stopped.*resuming +after 1 row.*wrote", log, re.S), log
    assert column(results(tmp_path / "out"), "ranks") == [1, 2, 5]
    assert "--mpi=pmix --nodes=1 --ntasks=5" in (tmp_path / "srun.log").read_text()
