"""Replays each wgmma kernel's window loop, cycle by cycle, on a model of a quarter of an H100's SM.

    PATH=build/venv/bin:$PATH python tests/gpu/cycle_model.py [--help]

It follows the machine code's stall counts and scoreboards, so unlike sass_model.py it can tell
shapes apart by how well their warps overlap. Three of its inputs are guesses, and it runs nine
cases of them. The microbenchmarks of tests/gpu/check.sh measure all three: give those as options.
"""

import argparse
import re
from collections import deque
from dataclasses import dataclass, field
from enum import Enum, auto
from math import ceil
from pathlib import Path
from statistics import mean

import sass
from sass_model import HERTZ, KEYS, SMS, Model, cost_of, other_products

BRANCH_CYCLES = 10
SHARED_LATENCY, L2_LATENCY = 26, 300
SHORTEST_WGMMA = 13
QUEUED_LOAD_CYCLES = 128  # How far a warp may run ahead of the unit for loads and stores.
WINDOWS = 14
# The share of the time that is left after entering, leaving and the steps with a thread to a row.
SHARE_OF_PRODUCTS = 0.975


@dataclass(frozen=True)
class Case:
    mma_waits_for: str  # "nothing", the running "wgmma", or the whole "queue" of them.
    delay: int  # The cycles from the end of a wgmma until its warp goes on.
    slowdown: float  # Of integer instructions, while a wgmma runs.


WAITS = ("nothing", "wgmma", "queue")
GUESSES = [Case(w, *rest) for w in WAITS for rest in ((40, 1), (80, 1.15), (130, 1.35))]


class Unit(Enum):
    NONE = auto()
    IMAD = auto()
    ALU = auto()
    MMA = auto()
    WGMMA = auto()
    WAIT = auto()
    SHARED = auto()
    GLOBAL = auto()


@dataclass(frozen=True)
class Step:
    unit: Unit
    cycles: float  # For which it holds the unit. For a WAIT, the groups that may go on running.
    instruction: sass.Instruction


def step_of(instruction):
    name, cost = instruction.name, cost_of(instruction)
    if name == "IGMMA":
        return Step(Unit.WGMMA, max(cost["tensor"], SHORTEST_WGMMA), instruction)
    if "WARPGROUP.DEPBAR" in instruction.opcode:
        return Step(Unit.WAIT, int(re.search(r"0x\w+", instruction.operands)[0], 16), instruction)
    if "shared" in cost:
        unit = Unit.GLOBAL if name in ("LDG", "LD") else Unit.SHARED
        return Step(unit, cost["shared"], instruction)
    if name == "VIADD":  # ptxas spaces it as it does the multiplier's instructions.
        return Step(Unit.IMAD, cost["alu"], instruction)
    for resource, unit in (("tensor", Unit.MMA), ("imad", Unit.IMAD), ("alu", Unit.ALU)):
        if resource in cost:
            return Step(unit, cost[resource], instruction)
    return Step(Unit.NONE, 0, instruction)


@dataclass
class Warp:
    stalled_until: float
    place: int = 0
    scoreboards: list = field(default_factory=lambda: [0] * 8)
    groups: deque = field(default_factory=lambda: deque(maxlen=4))  # When each is complete.
    windows_ended: list = field(default_factory=list)


class Quarter:
    """It issues one instruction in a cycle, from the last warp for as long as that can go on."""

    def __init__(self, kernel, case):
        self.steps = [step_of(instruction) for instruction in kernel.window]
        self.case = case
        self.warps = deque(Warp(37 * i) for i in range(kernel.shape["warps"] // 4))
        self.now = 0
        self.free = {Unit.IMAD: 0, Unit.ALU: 0}
        self.tensor_free = self.memory_free = 0
        self.wgmma_ends = deque()

    def cycles_per_window(self):
        while any(len(warp.windows_ended) < WINDOWS for warp in self.warps):
            soonest = float("inf")
            for turn, warp in enumerate(self.warps):
                soonest = min(soonest, self.ready_at(warp))
                if soonest <= self.now:
                    self.issue(warp)
                    self.warps.rotate(-turn)
                    break
            self.now = max(self.now + 1, ceil(soonest))
        ends = [warp.windows_ended for warp in self.warps]
        return 1 / sum((len(each) - 1) / (each[-1] - each[0]) for each in ends)

    def ready_at(self, warp):
        step = self.steps[warp.place]
        times = [warp.stalled_until]
        if awaits := step.instruction.awaits:
            times += [time for i, time in enumerate(warp.scoreboards) if awaits >> i & 1]
        if step.unit in self.free:
            times.append(self.free[step.unit])
        elif step.unit is Unit.WAIT and len(warp.groups) > step.cycles:
            times.append(warp.groups[-1 - step.cycles])
        elif step.unit in (Unit.SHARED, Unit.GLOBAL):
            times.append(self.memory_free - QUEUED_LOAD_CYCLES)
        elif step.unit is Unit.MMA and self.case.mma_waits_for == "queue":
            times.append(self.tensor_free)
        return max(times)

    def issue(self, warp):
        step, now = self.steps[warp.place], self.now
        instruction = step.instruction
        warp.stalled_until = now + max(instruction.stall, 1)
        if instruction.name == "BRA":
            warp.stalled_until += BRANCH_CYCLES
        elif step.unit in self.free:
            cycles = step.cycles * (self.case.slowdown if self.tensor_free > now else 1)
            self.free[step.unit] = max(self.free[step.unit], now - 0.99) + cycles
        elif step.unit is Unit.WGMMA:
            self.tensor_free = max(self.tensor_free, now) + step.cycles
            self.wgmma_ends.append(self.tensor_free)
            if "gsb" in instruction.operands:
                warp.groups.append(self.tensor_free + self.case.delay)
        elif step.unit is Unit.MMA:
            warp.stalled_until += self.insert_mma(step.cycles)
        elif step.unit in (Unit.SHARED, Unit.GLOBAL):
            # A wgmma takes half of shared memory's bandwidth.
            start = max(self.memory_free, now)
            self.memory_free = start + step.cycles * (2 if self.tensor_free > start else 1)
            latency = L2_LATENCY if step.unit is Unit.GLOBAL else SHARED_LATENCY
            arrival = self.memory_free - 0.75 * step.cycles + latency
            warp.scoreboards[instruction.sets] = max(warp.scoreboards[instruction.sets], arrival)

        warp.place = (warp.place + 1) % len(self.steps)
        if warp.place == 0:
            warp.windows_ended.append(now)

    def insert_mma(self, cycles):
        """Puts it before the wgmmas that wait. Returns how long its warp is held up."""
        ends = [end for end in self.wgmma_ends if end > self.now]
        self.wgmma_ends = deque(end + cycles for end in ends)
        self.tensor_free = max(self.tensor_free, self.now) + cycles
        return ends[0] - self.now if ends and self.case.mma_waits_for == "wgmma" else 0


def rates(kernel, bits, primes, cases=GUESSES):
    """Operations a second, for each case."""
    window = kernel.shape["window"]
    windows = ceil(ceil(bits / primes) / window) - 1 + other_products(kernel.shape) / (window + 1)
    rows_a_cycle = 4 * SMS * 16 / primes / windows * SHARE_OF_PRODUCTS
    return [rows_a_cycle * HERTZ / Quarter(kernel, case).cycles_per_window() for case in cases]


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("build", nargs="?", type=Path, default=Path("build"))
    parser.add_argument("--objects", type=Path, help="a folder with another cuda_kernels.cu.o")
    parser.add_argument("--mma-waits-for", choices=WAITS)
    parser.add_argument(
        "--delay", type=int, help="cycles from a wgmma's end to its warp's going on"
    )
    parser.add_argument("--slowdown", type=float, help="of integer work beside a wgmma, as 1.15")
    given = parser.parse_args()
    cases = {
        Case(
            given.mma_waits_for or guess.mma_waits_for,
            guess.delay if given.delay is None else given.delay,
            given.slowdown or guess.slowdown,
        )
        for guess in GUESSES
    }

    model = Model(sass.Build(given.build, given.objects))
    print(f"Modelled, in millions of operations a second: mean and range of {len(cases)} cases")
    for bits, primes in KEYS:
        for kernel in model.kernels_for(bits, primes):
            if kernel.shape["kernel"] == "wgmma":
                found = [rate / 1e6 for rate in rates(kernel, bits, primes, cases)]
                spread = f"{min(found):.2f} to {max(found):.2f}"
                print(
                    f"{bits}/{primes}  {kernel.name:26} {mean(found):5.2f}  ({spread})", flush=True
                )


if __name__ == "__main__":
    main()
