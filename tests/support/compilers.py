"""Compile functions with known faults. Each "compiles" a module to PTX that holds its name."""

import os
import random
import re
import signal
import subprocess
import sys
import threading
import time
import zlib
from contextlib import contextmanager
from pathlib import Path

from ptxstress.model.settings import Settings

_inside = set()
_seen = []
_scratch = {}
_lock = threading.Lock()
_process_noise = random.randrange(1 << 30)


def spec(function):
    return f"{__name__}:{function.__name__}"


def write_modules(folder, *names):
    """Write a module for each name into a new sub-folder, and return that."""
    (folder := folder / "modules").mkdir()
    for name in names:
        (folder / f"{name}.ll").write_text(f"define void @{name}() {{\n  ret void\n}}\n")
    return folder


def quick(folder, **changes):
    """Settings for the functions here: no JIT and no tracing."""
    base = {"threads": 8, "probes": False, "audit": False, "validators": ("symbols", "calls")}
    base["real_dirs"] = [os.environ["SIGNALS"]] if "SIGNALS" in os.environ else []
    return Settings(**{**base, "seed": 1, "out": str(folder / "out"), **changes})


def _name(ir):
    return re.search(rb"@(\w+)", ir)[1].decode()


def _ptx(name, value=0):
    return (
        ".version 6.0\n.target sm_70\n.address_size 64\n"
        f".visible .func {name}()\n{{\n.reg .b32 %r<3>;\n"
        f"mov.u32 %r1, {zlib.crc32(name.encode()) >> 1};\nmov.u32 %r2, {value};\nret;\n}}\n"
    )


def _pause():
    time.sleep(0.0003)


@contextmanager
def _company():
    """Yield whether another thread is inside as well."""
    _inside.add(threading.get_ident())
    try:
        _pause()
        yield len(_inside) > 1
    finally:
        _inside.discard(threading.get_ident())


def healthy(ir):
    _pause()
    return _ptx(_name(ir))


def racy(ir):
    _scratch["name"] = _name(ir)
    _pause()
    return _ptx(_scratch["name"])


def racy_behind_a_lock(ir):
    with _lock:
        return racy(ir)


def holds_the_gil(ir):
    end = time.thread_time() + 0.001
    while time.thread_time() < end:
        pass
    return _ptx(_name(ir))


def leaky(ir):
    _seen.append(name := _name(ir))
    _pause()
    return _ptx(name, int(name == "victim" and "poison" in _seen))


def leaks_after_two(ir):
    _seen.append(name := _name(ir))
    _pause()
    return _ptx(name, int(name == "victim" and {"poison", "venom"} <= set(_seen)))


def leaks_late(ir):
    """Healthy for longer than the default serial mode lasts."""
    _seen.append(name := _name(ir))
    if threading.active_count() > 2:
        _pause()
    return _ptx(name, int(len(_seen) > 450))


def seldom_leaks(ir):
    _seen.append(name := _name(ir))
    if name == "victim" and "poison" in _seen and len(_seen) % 7 == 0:
        raise RuntimeError("stale entry")
    return _ptx(name)


def leaky_and_racy(ir):
    if _name(ir) != "racer":
        return leaky(ir)
    with _company() as crowded:
        return _ptx("racer", int(crowded))


def nondeterministic(ir):
    _pause()
    name = _name(ir)
    return _ptx(name, random.randrange(1 << 30) if name == "victim" else 0)


def seldom_nondeterministic(ir):
    _pause()
    is_first_ever = _claim("baseline-" + _name(ir))
    return _ptx(_name(ir), int(not is_first_ever and random.random() < 0.1))


def varies_by_process(ir):
    _pause()
    return _ptx(_name(ir), _process_noise)


def varies_in_one_process(ir):
    """As a compiler that seldom varies by process does, when that process is the threads'."""
    with _lock:
        if "odd" not in _scratch:
            _scratch["odd"] = threading.active_count() > 2 and _claim("odd")
    _pause()
    return _ptx(_name(ir), int(_scratch["odd"]))


def races_in_set_up(ir):
    """If threads meet in the first compile of a process, every compile in it is spoilt."""
    if "spoilt" not in _scratch:
        _inside.add(threading.get_ident())
        time.sleep(0.1 if threading.active_count() > 2 else 0)
        _scratch.setdefault("spoilt", len(_inside) > 1)
    _pause()
    return _ptx(_name(ir), int(_scratch["spoilt"]))


def computes_in_python(ir):
    """On threads, each takes far less than a second, and all together take more."""
    end = time.thread_time() + (0.05 if threading.active_count() > 2 else 0)
    while time.thread_time() < end:
        pass
    return _ptx(_name(ir))


def prints_a_lot(ir):
    """More than a pipe holds, so that it waits for whoever reads its output."""
    os.write(2, b"remark\n" * 100_000)
    return _ptx(_name(ir))


def raises_in_company(ir):
    with _company() as crowded:
        if crowded:
            raise RuntimeError("table changed <during> iteration")
        return _ptx(_name(ir))


def crashes_in_company(ir):
    _seen.append(None)
    with _company() as crowded:
        if crowded and len(_seen) > 4:
            os.write(2, b"heap is corrupt\n")
            signal.raise_signal(signal.SIGSEGV)
        return _ptx(_name(ir))


def hangs_in_company(ir):
    with _company() as crowded:
        if crowded and _claim("hung"):
            _inside.discard(threading.get_ident())
            time.sleep(3600)
        return _ptx(_name(ir))


def belongs_to_one_thread(ir):
    _pause()
    owner = _scratch.setdefault("owner", threading.get_ident())
    return _ptx(_name(ir), int(owner != threading.get_ident()))


def slow_behind_a_lock(ir):
    with _lock:
        time.sleep(0.1)
        return _ptx(_name(ir))


def killed_in_company(ir):
    with _company() as crowded:
        if crowded and _claim("killed"):
            os.kill(os.getpid(), signal.SIGKILL)
        return _ptx(_name(ir))


def killed_at_first(ir):
    if _claim("killed"):
        os.kill(os.getpid(), signal.SIGKILL)
    return healthy(ir)


def eats_memory_in_company(ir):
    with _company() as crowded:
        if crowded and _claim("ate"):
            _scratch["hoard"] = b"x" * (300 << 20)
            time.sleep(3600)
        return _ptx(_name(ir))


def obeys_the_name(ir):
    """Misbehaves, even alone, as the module's name says."""
    name = _name(ir)
    if name == "crash":
        os.abort()
    if name == "exit":
        os._exit(0)
    if name == "hang":
        time.sleep(3600)
    while name == "flood":
        os.write(2, b"warning\n" * 100_000)
    if name == "raises":
        raise ValueError("no such intrinsic")
    if name == "quits":
        sys.exit("giving up")
    if name == "garbage":
        return "this is not PTX"
    return None if name == "nothing" else healthy(ir)


def starts_a_child_and_waits(ir):
    """After its baseline and some compiles, leaves process ids in SIGNALS/pids and stops."""
    _seen.append(None)
    if len(_seen) == 20:
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(3600)"])
        note = _signals() / "pids.new"
        note.write_text(f"{os.getpid()} {child.pid}")
        note.rename(_signals() / "pids")
        time.sleep(3600)
    return healthy(ir)


def _signals():
    return Path(os.environ["SIGNALS"])


def _claim(name):
    """True for only the first caller, in all processes of a test."""
    try:
        (_signals() / name).touch(exist_ok=False)
    except FileExistsError:
        return False
    return True
