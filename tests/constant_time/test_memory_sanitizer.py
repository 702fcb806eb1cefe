"""The taint check of the IFMA kernels, on a CPU that has the instructions."""

import shutil
from pathlib import Path

import pytest
from programs import ROOT, output_of, run

CLANG = "clang++-16"  # The oldest that compiles the kernels.
FLAGS = ("-std=c++20", "-O1", "-fwrapv", "-fsanitize=memory", "-w", "-DBIREME_KEEP_LOOPS")
IFMA = ("-mavx512f", "-mavx512dq", "-mavx512vl", "-mavx512ifma")
# Its shadow memory needs an address space that newer kernels randomise too far.
FIXED_ADDRESSES = ("setarch", "--addr-no-randomize")

pytestmark = [
    pytest.mark.skipif(
        "avx512ifma" not in Path("/proc/cpuinfo").read_text(), reason="this CPU lacks IFMA"
    ),
    pytest.mark.skipif(not shutil.which(CLANG), reason=f"{CLANG} is not installed"),
]


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    program = tmp_path_factory.mktemp("msan") / "memory-sanitizer"
    source = Path(__file__).with_name("memory_sanitizer.cc")
    output_of(CLANG, *FLAGS, *IFMA, "-I", ROOT, source, "-o", program)
    assert b"vpmadd52luq" in output_of("objdump", "-d", program)
    allowed = run(*FIXED_ADDRESSES, "true").returncode == 0
    return (*FIXED_ADDRESSES, program) if allowed else (program,)


def test_no_branch_or_address_depends_on_a_secret(command):
    assert int(output_of(*command).split()[0]) > 0


def test_a_planted_leak_is_reported(command):
    assert b"use-of-uninitialized-value" in run(*command, "--leak").stderr
