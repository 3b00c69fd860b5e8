"""pools.py POOL FAULT THREADS FOLDER: the Python twin of pools.cpp."""

import queue
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.pool import ThreadPool
from pathlib import Path

POOL, FAULT, THREADS, FOLDER = sys.argv[1], sys.argv[2], int(sys.argv[3]), Path(sys.argv[4])
JOBS = range(6)
current_job = None


def lower():
    return sum(len(str(number)) for number in range(2000))


def compile_job(job):
    global current_job
    if FAULT == "global":
        current_job = job
    lower()
    value = current_job if FAULT == "global" else job
    body = f".reg .b32 %r<2>;\nmov.u32 %r1, {value};\nret;"
    head = ".version 6.0\n.target sm_70\n.address_size 64\n.visible .func shade()"
    (FOLDER / f"job{job}.ptx").write_text(f"{head}\n{{\n{body}\n}}\n")


def on_threads(work):
    threads = [threading.Thread(target=work, args=(number,)) for number in range(THREADS)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


if POOL == "executor":
    with ThreadPoolExecutor(THREADS) as executor:
        list(executor.map(compile_job, JOBS))
elif POOL == "thread-pool":
    with ThreadPool(THREADS) as pool:
        pool.map(compile_job, JOBS, chunksize=1)
elif POOL == "slices":
    on_threads(lambda first: [compile_job(job) for job in JOBS[first::THREADS]])
elif POOL == "queue":
    waiting = queue.Queue()
    for each in [*JOBS, *[None] * THREADS]:
        waiting.put(each)
    on_threads(lambda _: [compile_job(job) for job in iter(waiting.get, None)])
