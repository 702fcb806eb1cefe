#!/usr/bin/env python3
"""Runs clang-tidy on C++ and CUDA sources, for tests/lint.sh.

Files that build/ compiles together are checked together, if all of them are asked for.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path.cwd()
SCRATCH = ROOT / "build/lint"
FAULTY_ON_PURPOSE = ROOT / "tests/gpu/ptxsim/tests"


def built_units():
    """Yields the sources of each C++ compilation, and its flags."""
    for entry in json.loads((ROOT / "build/compile_commands.json").read_text()):
        path = Path(entry["file"])
        if path.suffix == ".cu":
            continue
        words = shlex.split(entry["command"])
        included = re.findall(r'#include "(.*)"', path.read_text()) if "Unity" in path.parts else []
        yield [Path(name) for name in included] or [path], words[1 : words.index("-o")]


def flags_of_unbuilt(path):
    """CMake knows only nvcc's flags for CUDA, and none for what this build leaves out."""
    cuda = Path(os.environ["CUDACXX"]).resolve().parents[1]
    flags = ["-std=c++20", f"-I{ROOT}", f"-isystem{cuda}/include"]
    if path.name == "memory_sanitizer.cc":
        return [*flags, "-march=icelake-server"]
    if path.suffix != ".cu":
        return flags
    # Clang's own CUDA headers want one of cuRAND's, which need not be installed.
    (SCRATCH / "curand_mtgp32_kernel.h").touch()
    flags += ["-x", "cuda", "--cuda-host-only", "-nocudalib", "-Wno-unknown-cuda-version"]
    flags += [f"--cuda-path={cuda}", f"-isystem{cuda}/include/cccl", f"-idirafter{SCRATCH}"]
    return [*flags, "-DBIREME_WGMMA"]


def together(sources, number):
    """The analyser looks into the included sources only if the file has such a name."""
    path = SCRATCH / f"UnifiedSource{number}.cc"
    path.write_text("".join(f'#include "{source}"  // NOLINT\n' for source in sources))
    settings = next(f / ".clang-tidy" for f in sources[0].parents if (f / ".clang-tidy").exists())
    return [f"--config-file={settings}", path]


def commands(wanted):
    """The longest first."""
    left = set(wanted)
    units = sorted(built_units(), key=lambda unit: -len(unit[0]))
    for number, (sources, flags) in enumerate(units):
        if len(sources) > 1 and left.issuperset(sources):
            yield [*together(sources, number), "--", *flags]
        else:
            yield from ([source, "--", *flags] for source in sources if source in left)
        left.difference_update(sources)
    yield from ([path, "--", *flags_of_unbuilt(path)] for path in sorted(left))


def passes(arguments):
    done = subprocess.run(["clang-tidy", "--quiet", *arguments], capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout + done.stderr, end="", flush=True)
    return done.returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("files", nargs="+", type=Path)
    options = parser.parse_args()
    SCRATCH.mkdir(exist_ok=True)
    paths = [path.resolve() for path in options.files]
    wanted = [path for path in paths if FAULTY_ON_PURPOSE not in path.parents]
    with ThreadPoolExecutor(options.jobs) as pool:
        return int(False in list(pool.map(passes, commands(wanted))))


if __name__ == "__main__":
    sys.exit(main())
