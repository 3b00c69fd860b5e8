"""Compiles Warp kernels that share a helper, first in turn and then on threads. It needs no GPU.

pip install warp-lang==1.14.0 && python race.py

It exits with 1 if a compile on threads fails or gives other PTX. See docs/results.md.
"""

import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import warp as wp

wp.config.enable_backward = False
wp.init()


@wp.func
def falloff(distance: float):
    light = wp.sin(distance)
    for _ in range(16):  # Warp unrolls this, so that it works on the helper for longer
        light = wp.sqrt(light / (1.0 + distance * distance)) + wp.sin(light)
    return light


def lamp(power):
    @wp.kernel(module="unique")
    def shade(image: wp.array(dtype=float)):
        image[wp.tid()] = falloff(float(wp.tid() + power))

    return shade


def compile_ptx(kernel):
    with tempfile.TemporaryDirectory() as folder:
        try:
            wp.compile_aot_module(kernel.module, arch=80, module_dir=f"{folder}/m", use_ptx=True)
        except Exception as error:
            return f"failed: {error}"
        return next(Path(folder).rglob("*.ptx")).read_text()


kernels = [lamp(power) for power in range(4)]
expected = list(map(compile_ptx, kernels))
sys.setswitchinterval(1e-6)  # more thread switches, at the places where they can come anyway
with ThreadPoolExecutor(len(kernels)) as pool:
    outputs = list(pool.map(compile_ptx, kernels))
wrong = sum(output != ptx for output, ptx in zip(outputs, expected, strict=True))
print(f"{wrong} of {len(kernels)} compiles on threads went wrong")
sys.exit(bool(wrong))
