#!/bin/sh
# Compiles sources/ with each producer. unusual-layout.ptx has no source.
# Needs nvcc, clang, rustc, and a python with numba-cuda, triton and nvidia-cuda-nvrtc-cu12.
set -eu
cd "$(dirname "$0")/sources"

# Keeps the checkout's location out of the samples.
save() {
    name=$1
    shift
    "$@" >"../$name.ptx"
    sed -i -E '/^[[:space:]]*\.(file|loc)/s#(["[:space:]])/[^/" ][^" ]*/#\1#g' "../$name.ptx"
}
cuda="-x cuda --cuda-device-only --cuda-gpu-arch=sm_70 -nocudainc -nocudalib -fgpu-rdc -S
      -include prelude.h --cuda-feature=+ptx70 -fdebug-compilation-dir=."

save nvcc nvcc -ptx -rdc=true -arch=sm_75 -lineinfo -Xcompiler -w features.cu -o /dev/stdout
save nvrtc python nvrtc_compile.py features.cu
# shellcheck disable=SC2086
save clang clang $cuda -O2 features.cu -o -
# shellcheck disable=SC2086
save clang-debug clang $cuda -O0 -g debug.cu -o -
save numba python numba_kernel.py
# Triton spells the source's folder out in its debug section.
save triton env TRITON_DISABLE_LINE_INFO=1 python triton_kernel.py
save rustc env RUSTC_BOOTSTRAP=1 rustc --edition 2024 --crate-type lib -O --emit asm \
    --target nvptx64-nvidia-cuda -C target-cpu=sm_70 kernel.rs -o -
