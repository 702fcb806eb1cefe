"""The keys of an experiment. They are made for each run of it, and deleted afterwards."""

import subprocess
from collections.abc import Iterable
from pathlib import Path

from .errors import Failure
from .release import program
from .settings import Key, Setting
from .sweep import SHORT_EXPONENT_VARIANTS, Sweep


def _options(key: Key, sweep: Sweep) -> list[str]:
    options = ["--bits", str(key.bits), "--primes", str(key.primes), "--variant", key.variant]
    if sweep.exponent_bits and key.variant in SHORT_EXPONENT_VARIANTS:
        options += ["--exponent-bits", str(sweep.exponent_bits)]
    if sweep.exponents and key.variant == "batch":
        options += ["--exponents", ",".join(map(str, sweep.exponents))]
    return [*options, *(["--allow-weak"] if sweep.allow_weak else [])]


def make_keys(settings: Iterable[Setting], sweep: Sweep, work: Path) -> None:
    for key in dict.fromkeys(key for s in settings for key in (s.key, s.key.for_openssl)):
        path = work / key.file_name
        path.unlink(missing_ok=True)
        command = [program("bireme"), "keygen", *_options(key, sweep), "--out", str(path)]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode != 0:
            raise Failure(done.stderr.strip().removeprefix("bireme: "))
