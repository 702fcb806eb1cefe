"""Models the whole private operation on an H100 from its machine code. Nothing here is measured.

    PATH=build/venv/bin:$PATH python tests/gpu/sass_model.py [BUILD_FOLDER]

docs/performance.md gives the method and the sources of the assumed rates.
"""

import re
import sys
from collections import Counter
from functools import cached_property
from math import ceil
from pathlib import Path

import sass

SMS, HERTZ = 132, 1.755e9
# Costs are cycles of one quarter of an SM.
TENSOR_MULTIPLY_ADDS = 1024
MMA_CYCLES = {"16832": 6, "16816": 4}
PIPE_CYCLES, WIDE_CYCLES = 2, 4
SHARED_BYTES, L2_BYTES = 32, 6
# What a warp waits at a barrier, for shared memory or for a shuffle, beyond its stall counts.
WAIT_CYCLES = 30
# Six launches at 3, two copies of 256 KB at 15, and two steps with a thread to a row at 10.
OVERHEAD_SECONDS = 68e-6

KEYS = [(2048, 2), (2048, 3), (3072, 2), (3072, 3), (4096, 2), (4096, 3), (4096, 4)]


def cost_of(instruction):
    name, opcode = instruction.name, instruction.opcode
    if name == "IMMA":
        return {"tensor": MMA_CYCLES[opcode.split(".")[1]]}
    if name == "IGMMA":  # 64 by n by 32. The four warps share one read of the matrix.
        n = int(re.search(r"64x(\d+)x32", opcode)[1])
        return {"tensor": 16 * n * 32 / TENSOR_MULTIPLY_ADDS, "shared": n * 32 / 4 / SHARED_BYTES}
    if name in sass.MEMORY or name == "SHFL":
        size = 128 * next(
            (n for n, e in ((4, r"128|\.4$"), (2, r"64|\.2$")) if re.search(e, opcode)), 1
        )
        return {"shared": size / SHARED_BYTES, "l2": size / L2_BYTES if name[-1] == "G" else 0}
    if name in ("IMAD", "IDP"):
        return {"imad": WIDE_CYCLES if ".WIDE" in opcode or ".HI" in opcode else PIPE_CYCLES}
    if name[0] == "U" or name in (
        "BRA",
        "BAR",
        "NOP",
        "WARPGROUP",
        "WARPSYNC",
        "R2UR",
        "S2UR",
        "S2R",
    ):
        return {}
    return {"alu": PIPE_CYCLES}


def cost(code):
    """Of one warp, for each resource. `alone` is the time that it would take by itself."""
    total = Counter()
    for instruction in code:
        total.update(cost_of(instruction), issue=1, alone=instruction.stall)
    # Each barrier is followed by a wait for what was published.
    total["alone"] += WAIT_CYCLES * (2 * sass.count(code, "BAR") + sass.count(code, "SHFL"))
    return total


def weighted(*terms):
    total = Counter()
    for times, costs in terms:
        total.update({resource: times * cycles for resource, cycles in costs.items()})
    return total


def other_products(shape):
    """Beside the windows. A product stands for what follows the loop of an entry too, and two for
    the start and the end of each pass."""
    return sum(each["products"] + each["entries"] + 2 for each in shape["passes"])


def warp_cost(kernel, bits, primes):
    """Blinding, the power and the check, modulo one prime."""
    shape, words = kernel.shape, bits // 32
    inner = [
        loop
        for loop in sass.loops(kernel.code)
        if sass.products(loop) and len(sass.loops(loop)) == 1
    ]
    [leave] = [loop for loop in inner if sass.count(loop, "STG")]
    [enter] = [loop for loop in inner if loop not in (leave, *kernel.window_loops)]
    leave_words = 8 * shape["warps"] if shape["kernel"] == "channel" else 4

    windows = ceil(ceil(bits / primes) / shape["window"]) - 1
    entries = sum(each["entries"] for each in shape["passes"])
    return weighted(
        (windows + other_products(shape) / (shape["window"] + 1), cost(kernel.window)),
        (entries * words / 16, cost(enter)),
        (len(shape["passes"]) * ceil(words / leave_words), cost(leave)),
    )


def row_steps_cost(functions, bits, primes):
    """Of a warp's 32 rows. Every loop is taken to run as often as any can."""
    words = bits // 32

    def code_of(step):
        [code] = [code for name, code in functions.items() if f"{len(step)}{step}E" in name]
        return code

    pack, unpack = code_of("Pack"), code_of("Unpack")
    # Thrust has several copies of a step, and its stores show how many.
    packs, unpacks = sass.count(pack, "STG") / 32, sass.count(unpack, "STG")
    return weighted(
        (words / 16 / packs, cost(pack)),
        *((9 * words / 16 / packs, cost(rounds)) for rounds in sass.loops(pack)),
        ((words + 1) / unpacks, cost(unpack)),
        (primes * words / 16, cost(code_of("Recombine") + code_of("Verify"))),
    )


def ceiling(cycles):
    """If the resources overlap perfectly."""
    return max(n for resource, n in cycles.items() if resource != "alone")


def no_overlap(cycles):
    """If the time of the CUDA cores adds to that of the tensor cores or of shared memory."""
    cores = max(cycles["imad"], cycles["alu"], cycles["issue"])
    return max(ceiling(cycles), max(cycles["tensor"], cycles["shared"]) + cores)


class Model:
    def __init__(self, build):
        self.kernels = build.kernels("sm_90a")
        self._build = build

    @cached_property
    def _functions(self):
        return self._build.functions("cuda_device", "sm_90a")

    def kernels_for(self, bits, primes):
        fitting = [k for k in self.kernels if k.shape["bits"] * primes >= bits]
        return [k for k in fitting if k.shape["bits"] == min(k.shape["bits"] for k in fitting)]

    def rate(self, kernel, bits, primes, combine=no_overlap):
        """Operations a second, in full batches."""
        warps_per_row = primes * kernel.shape["warps"] / kernel.shape["rows"]
        power = combine(weighted((warps_per_row, warp_cost(kernel, bits, primes))))
        steps = no_overlap(row_steps_cost(self._functions, bits, primes)) / 32
        return 4 * SMS * HERTZ / (power + steps)

    def latency(self, kernel, bits, primes, rows):
        """Seconds on the device for at most a wave of the channel kernel. The host's are apart."""
        blocks = ceil(primes * ceil(rows / kernel.shape["rows"]) / SMS)
        assert blocks <= kernel.shape["blocks_per_sm"]
        warp = warp_cost(kernel, bits, primes)
        busy = no_overlap(weighted((ceil(blocks * kernel.shape["warps"] / 4), warp)))
        return max(busy, warp["alone"]) / HERTZ + OVERHEAD_SECONDS


def main():
    model = Model(sass.Build(Path(sys.argv[1] if len(sys.argv) > 1 else "build")))
    print("Cycles of a quarter SM for one product of one warp")
    for kernel in model.kernels:
        resources = ("issue", "tensor", "shared", "l2", "imad", "alu", "alone")
        cells = [
            f"{r} {kernel.per_product(lambda code, r=r: cost(code)[r]):5.0f}" for r in resources
        ]
        spills = kernel.per_product(lambda code: sass.count(code, "LDL", "STL"))
        print(f"{kernel.name:26}", *cells, f"registers {kernel.registers}  spills {spills:.1f}")
    print("\nModelled, in millions of operations a second: with no overlap, and the ceiling")
    for bits, primes in KEYS:
        for kernel in model.kernels_for(bits, primes):
            rates = [model.rate(kernel, bits, primes, how) / 1e6 for how in (no_overlap, ceiling)]
            print(f"{bits}/{primes}  {kernel.name:26} {rates[0]:6.2f} {rates[1]:6.2f}")
    channel = model.kernels_for(2048, 2)[-1]
    for rows in (1, 1000):
        print(
            f"Modelled, {rows} of RSA-2048: {1000 * model.latency(channel, 2048, 2, rows):.2f} ms"
        )


if __name__ == "__main__":
    main()
