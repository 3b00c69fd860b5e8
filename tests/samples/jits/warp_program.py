"""A program that compiles the Warp kernels on a pool of threads: warp_program.py THREADS FOLDER"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from warp_job import KERNELS, compile_ptx


def save(job):
    Path(sys.argv[2], f"lamp{job}.ptx").write_text(compile_ptx(job))


with ThreadPoolExecutor(int(sys.argv[1])) as pool:
    list(pool.map(save, range(len(KERNELS))))
