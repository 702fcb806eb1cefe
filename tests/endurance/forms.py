"""Each test has a quick form, and with BIREME_LONG=1 a long one. BIREME_SEED changes its draws."""

import os
import random

from programs import BUILD

LONG = os.environ.get("BIREME_LONG") == "1"
BUILT = BUILD / "tests/endurance"


def size(quick, long):
    return long if LONG else quick


def dice(name):
    return random.Random(f"{os.environ.get('BIREME_SEED', '')} {name}")


def tell(subject, figures):
    """Shown by `pytest -s`."""
    print(f"\n{subject}: " + ", ".join(f"{name} {value}" for name, value in figures.items()))
