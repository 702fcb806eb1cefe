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

    @property
    def name(self):
        return self.opcode.split(".")[0]


def parse(listing):
    return [
        Instruction(int(address, 16), bool(guard), opcode, operands, int(control, 16) >> 41 & 15)
        for address, guard, opcode, operands, control in INSTRUCTION.findall(listing)
    ]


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
        return "{kernel} {bits}, window {window}".format(**self.shape)

    @cached_property
    def window(self):
        """The loop over the exponent, as its squaring and the rest, with the other product."""
        found = [loop for loop in loops(self.code) if products(loop)]
        pairs = [
            (outer, inner)
            for outer in found
            for inner in found
            if set(inner) < set(outer) and products(outer) == 2 * products(inner)
        ]
        outer, inner = min(pairs, key=lambda pair: len(pair[0]))
        return inner, sorted(set(outer) - set(inner), key=lambda i: i.address)

    def per_product(self, measure):
        """A measure of the code, averaged over the products of a window."""
        squaring, rest = self.window
        bits = self.shape["window"]
        return (bits * measure(squaring) + measure(rest)) / (bits + 1)

    def detours(self):
        """What could make the window loop's path or addresses differ from one turn to the next."""
        found = []
        for part in self.window:
            *branches, back = [i for i in part if i.name in ("BRA", "BRX", "CALL")]
            # A loop has one test. If that is not its last branch, it is an exit just before it.
            if not back.guarded and branches and target(branches[-1]) > back.address:
                branches.pop()
            found += branches + [i for i in part if i.name in MEMORY and i.guarded]
        return found


def output_of(*command):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout


class Build:
    def __init__(self, folder):
        self._objects = folder / "kernels/CMakeFiles/bireme_gpu.dir/gpu"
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
