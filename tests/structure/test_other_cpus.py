"""The engines on CPUs other than this one, under QEMU."""

import platform

import pytest
from programs import BUILD, ROOT, output_of, run

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86 build")


@pytest.mark.parametrize(("cpu", "engine"), [("qemu64", "portable"), ("Haswell", "avx2")])
def test_one_binary_picks_what_the_cpu_can_run(cpu, engine):
    standalone = ["qemu-x86_64", "-cpu", cpu, BUILD / "tests/standalone"]
    assert output_of(*standalone, "auto").decode().strip() == engine
    assert b"lacks AVX-512 IFMA" in run(*standalone, "ifma").stderr


def test_the_kernels_build_alone_and_are_right_on_arm():
    build, compiler = BUILD / "arm", "aarch64-linux-gnu-g++"
    output_of(
        *("cmake", "-S", ROOT / "kernels", "-B", build, "-G", "Ninja"),
        *("-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64", "-DBIREME_CUDA=OFF"),
        *(f"-DCMAKE_CXX_COMPILER={compiler}", "-DCMAKE_COMPILE_WARNING_AS_ERROR=ON"),
    )
    output_of("cmake", "--build", build)
    output_of(
        *(compiler, "-std=c++20", "-O2", "-static", "-I", ROOT, "-o", build / "standalone"),
        *(ROOT / "tests/kernels/standalone.cc",),
        *("-Wl,--start-group", *(build / "lib").iterdir(), "-Wl,--end-group"),
    )
    assert output_of("qemu-aarch64", build / "standalone", "auto") == b"portable\n"
