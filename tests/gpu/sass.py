"""Reads the machine code of the GPU kernels in a build."""

import json
import re
import subprocess
from dataclasses import dataclass
from functools import cached_property

INSTRUCTION = re.compile(
    r"/\*([0-9a-f]{4,})\*/\s+(@!?\w+ )?([\w.]+)([^;]*);\s*/\* 0x\w+ \*/\s+/\* 0x(\w+) \*/"
)
MEMORY = {"LD", "ST", "LDS", "STS", "LDG", "STG", "LDL", "STL", "LDSM"}


@dataclass(frozen=True)
class Instruction:
    address: int
    guarded: bool
    opcode: str
    operands: str
    stall: int  # The cycles that its warp waits before the next one.
    sets: int  # The scoreboard that is busy until its result has come, or 7 for none.
    awaits: int  # A mask of scoreboards.

    @property
    def name(self):
        return self.opcode.split(".")[0]


def parse(listing):
    code = []
    for address, guard, opcode, operands, high_word in INSTRUCTION.findall(listing):
        control = int(high_word, 16) >> 41
        scheduling = control & 15, control >> 5 & 7, control >> 11 & 63
        code.append(Instruction(int(address, 16), bool(guard), opcode, operands, *scheduling))
    return code


def count(code, *names):
    return sum(instruction.name in names for instruction in code)


def products(code):
    return count(code, "IMMA", "IGMMA")


def target(branch):
    return int(branch.operands.split()[-1], 16)


def loops(code):
    """The code that each backward branch spans."""
    ends = [(target(i), i.address) for i in code if i.name == "BRA"]
    return [[i for i in code if start <= i.address <= end] for start, end in ends if start < end]


@dataclass
class Kernel:
    shape: dict
    code: list
    registers: int

    @property
    def name(self):
        return self.shape["name"]

    @cached_property
    def window_loops(self):
        """The loop over the exponent, and the one over its squarings unless that is unrolled."""
        found = [loop for loop in loops(self.code) if products(loop)]
        if self.shape["scan_waits"]:
            innermost = [loop for loop in found if len(loops(loop)) == 1]
            return [max(innermost, key=lambda loop: count(loop, "IGMMA"))]
        pairs = [
            [outer, inner]
            for outer in found
            for inner in found
            if set(inner) < set(outer) and products(outer) == 2 * products(inner)
        ]
        return min(pairs, key=lambda pair: len(pair[0]))

    @cached_property
    def window(self):
        """What a warp runs for one digit of the exponent, in order."""
        outer, *inner = self.window_loops
        if not inner:
            return outer
        first = outer.index(inner[0][0])
        return outer[:first] + inner[0] * (self.shape["window"] - 1) + outer[first:]

    def per_product(self, measure):
        """A measure of the code, averaged over the products of a window."""
        return measure(self.window) / (self.shape["window"] + 1)

    def detours(self):
        """What could make the window loop's path or addresses differ from one turn to the next."""
        found = []
        outer, *inner = self.window_loops
        nested = {i for loop in inner for i in loop}
        for part in [*inner, [i for i in outer if i not in nested]]:
            *branches, back = [i for i in part if i.name in ("BRA", "BRX", "CALL")]
            # A loop has one test. If that is not its last branch, it is an exit just before it.
            if not back.guarded and branches and target(branches[-1]) > back.address:
                branches.pop()
            found += branches + [i for i in part if i.name in MEMORY and i.guarded]
        return found

    def waits_per_product(self):
        """For wgmma. If ptxas gives up overlapping them, it waits after each."""
        return self.per_product(lambda code: sum("WARPGROUP.DEPBAR" in i.opcode for i in code))


def output_of(*command):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout


class Build:
    """`objects` has the compiled .cu files of kernels/gpu, if not those in the build's folder."""

    def __init__(self, folder, objects=None):
        self._objects = objects or folder / "kernels/CMakeFiles/bireme_gpu.dir/gpu"
        lines = output_of(folder / "tests/gpu-check", "shapes").splitlines()
        self.shapes = [json.loads(line) for line in lines]

    def _dump(self, source, architecture, what):
        return output_of("cuobjdump", what, "-arch", architecture, self._objects / f"{source}.cu.o")

    def functions(self, source, architecture):
        """The code of each, by its mangled name."""
        listings = self._dump(source, architecture, "-sass").split("Function : ")[1:]
        return {listing.split()[0]: parse(listing) for listing in listings}

    def kernels(self, architecture):
        """Those that exponentiate, in the order of their shapes. The empty ones are left out."""
        usage = self._dump("cuda_kernels", architecture, "-res-usage")
        registers = dict(re.findall(r"(\w+):\s+REG:(\d+)", usage))
        found = {
            int(re.search(r"ILi(\d+)E", name)[1]): (code, int(registers[name]))
            for name, code in self.functions("cuda_kernels", architecture).items()
            if products(code)
        }
        return [Kernel(self.shapes[index], *found[index]) for index in sorted(found)]
