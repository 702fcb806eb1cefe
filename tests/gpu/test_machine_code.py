"""What ptxas made of the kernels, for every architecture."""

import tomllib
from dataclasses import replace
from pathlib import Path

import pytest
import sass
import sass_model
from programs import BUILD

BUDGETS = tomllib.loads(Path(__file__).with_name("budgets.toml").read_text())


@pytest.fixture(scope="module")
def build():
    return sass.Build(BUILD)


@pytest.mark.parametrize("architecture", ["sm_80", "sm_89", "sm_90a", "sm_100", "sm_120"])
def test_each_window_loop_is_a_straight_line_within_its_budget(build, architecture):
    kernels = build.kernels(architecture)
    assert [kernel.name for kernel in kernels] == list(BUDGETS[architecture])
    for kernel in kernels:
        assert kernel.detours() == [], kernel.name
        instructions, spills = BUDGETS[architecture][kernel.name]
        assert kernel.per_product(len) <= instructions, kernel.name
        assert kernel.per_product(lambda code: sass.count(code, "LDL", "STL")) <= spills, (
            kernel.name
        )


def test_the_model_meets_the_targets_and_can_find_a_detour(build):
    model = sass_model.Model(build)
    targets = {(2048, 2): 4.0e6, (2048, 3): 7e6, (3072, 2): 1.4e6, (4096, 2): 0.65e6}
    for key, target in targets.items():
        assert model.rate(model.kernels_for(*key)[0], *key) >= target, key
    assert model.latency(model.kernels_for(2048, 2)[-1], 2048, 2, rows=1000) <= 0.6e-3

    kernel = model.kernels[0]
    load = next(i for i in kernel.window[1] if i.name == "LDS")
    for planted in (replace(load, guarded=True), replace(load, opcode="BRA", operands="0xfffff")):
        code = [planted if i is load else i for i in kernel.code]
        assert sass.Kernel(kernel.shape, code, kernel.registers).detours() == [planted]
