"""Running a program under caps on its memory and its CPU time, and counting that time."""

import ctypes
import resource
import time

from programs import BIN, SANITIZED, run

MEGABYTES = 256
SECONDS = 10
# Threads and GPUs take memory by what the machine has, and not by the input.
LIGHT = ["--threads", 1, "--engine", "portable"]


def capped(megabytes=MEGABYTES, seconds=SECONDS):
    """Goes before a command. Past one cap its allocations fail, and past the other it dies."""
    if SANITIZED:  # It maps terabytes, and runs several times slower.
        return ["prlimit", f"--cpu={10 * seconds}", "--core=0"]
    stack = f"--stack={2 << 20}"  # Each thread's counts in full, whether or not it is used.
    return ["prlimit", f"--data={megabytes << 20}", stack, f"--cpu={seconds}", "--core=0"]


def run_timed(*command, **caps):
    """Returns the finished process and its CPU time."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = run(*capped(**caps), *command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert done.returncode >= 0, f"signal {-done.returncode}: {done.stderr[-500:]}"
    return done, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def passes(*arguments, status=0, **caps):
    """Returns the CPU time of a command of bireme's."""
    done, seconds = run_timed(BIN / "bireme", *arguments, **caps)
    assert done.returncode == status, done.stderr[-500:]
    return seconds


def refuses(*arguments):
    """Returns its error. A refusal takes some hundredths of a second."""
    done, _ = run_timed(BIN / "bireme", *arguments, seconds=2)
    assert (done.returncode, done.stdout) == (1, b""), done.stderr[-500:]
    return done.stderr.decode()


def cpu_seconds(server):
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(server.process.pid, ctypes.byref(clock)) == 0
    return time.clock_gettime(clock.value)
