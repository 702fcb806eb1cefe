"""What the compiler made of the SIMD kernels. These hold on a CPU that cannot run them."""

import platform
import re

import pytest
from programs import BUILD, output_of

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the SIMD engines are x86")

# The ways in which a compiler turns a selection by masks into a branch or an address. Plain moves
# to integer registers are not among them, since it also parks pointers in vector registers.
LEAKS = re.compile(
    r"""\b(vp?gather|vp?scatter|vp?maskmov|vp?compress|vp?expand  # Addresses chosen by lanes.
        |v?ptest|vtestp|kortest|ktest|v?u?comis                   # Lanes into flags.
        |v?p?movmsk|v?pextr)                                      # Lanes into an integer register.
      |\bkmov.\s+%k\d,%[er]
      |\(.*\{%k                                                   # A masked load or store.
    """,
    re.VERBOSE,
)


def object_file(engine):
    return BUILD / f"kernels/CMakeFiles/bireme_cpu.dir/cpu/{engine}.cc.o"


@pytest.mark.parametrize(("engine", "multiply"), [("ifma", "vpmadd52luq"), ("avx2", "vpmuldq")])
def test_the_compiler_added_no_branch_or_address_that_follows_a_lane(engine, multiply):
    code = output_of("objdump", "-d", "--no-show-raw-insn", object_file(engine)).decode()
    assert multiply in code
    assert [line for line in code.splitlines() if LEAKS.search(line)] == []


@pytest.mark.parametrize(
    "instruction",
    [
        "vpgatherqq (%rax,%zmm1,8),%zmm0{%k1}",
        "vmovdqa64 0x40(%rax),%zmm0{%k1}",
        "kortestb %k1,%k1",
        "kmovb  %k1,%eax",
        "vpmovmskb %ymm0,%eax",
    ],
)
def test_a_planted_leak_is_found(instruction):
    assert LEAKS.search(instruction)


@pytest.mark.parametrize("engine", ["ifma", "avx2"])
def test_the_linker_can_give_no_simd_code_to_other_callers(engine):
    """A shared inline function could be the copy that runs on a CPU without the instructions."""
    symbols = output_of("nm", "-C", "--defined-only", "--extern-only", object_file(engine))
    names = [line.split(maxsplit=2)[2] for line in symbols.decode().splitlines()]
    assert {name.removesuffix("Wide") for name in names} == {f"bireme::cpu::k{engine.title()}"}
