"""Prints the PTX that NVRTC makes of one file, with the NUL that ends it."""

import ctypes
import sys
from importlib.metadata import files
from pathlib import Path

if __name__ == "__main__":
    path = next(f for f in files("nvidia-cuda-nvrtc-cu12") if f.name == "libnvrtc.so.12")
    nvrtc = ctypes.CDLL(str(path.locate()))
    source = Path(sys.argv[1])
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    nvrtc.nvrtcCreateProgram(
        ctypes.byref(program), source.read_bytes(), source.name.encode(), 0, None, None
    )
    options = (ctypes.c_char_p * 2)(b"-arch=compute_70", b"-rdc=true")
    if nvrtc.nvrtcCompileProgram(program, len(options), options):
        sys.exit(f"NVRTC could not compile {source}.")
    nvrtc.nvrtcGetPTXSize(program, ctypes.byref(size))
    ptx = ctypes.create_string_buffer(size.value)
    nvrtc.nvrtcGetPTX(program, ptx)
    sys.stdout.buffer.write(ptx.raw)
