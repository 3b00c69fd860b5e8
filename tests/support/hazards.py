"""A made-up hazard for compile functions: the module `trigger` goes first, in place of `calm`."""

import os
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ptxstress.api.job import make_job, open_runner
from ptxstress.bundles.store import BundleStore
from ptxstress.hazards.base import Experiment, Hazard, HazardInputs, in_processes
from ptxstress.hazards.measure import measure
from ptxstress.model.progress import silent
from ptxstress.model.trial import Step
from ptxstress.toolchains.resolve import resolve
from tests.support import compilers

CALM, OTHER, TRIGGER, VICTIM = range(4)
_seen = []
_POOL = ThreadPoolExecutor(1)


def _design(inputs):
    risky, control = (
        in_processes([[Step(first, "prepare"), Step(OTHER), Step(VICTIM)]] * 30)
        for first in (TRIGGER, CALM)
    )
    return Experiment(risky, control)


HAZARD = Hazard(
    name="made-up", design=_design, if_found="Stop.", if_drift="Only drift.", if_not_found="Go on."
)


def row_for(function, folder):
    """The hazard's row for one of the functions below."""
    modules = compilers.write_modules(folder, "calm", "other", "trigger", "victim")
    job = make_job(modules, f"{__name__}:{function.__name__}", compilers.quick(folder))
    with open_runner(job, resolve(job.spec), silent) as (runner, _):
        inputs = HazardInputs(runner, (CALM, OTHER, TRIGGER, VICTIM), (), 1, 1)
        return measure(HAZARD, inputs, BundleStore(job.settings.out))


def _enter(ir):
    """The module's name, whether it has a predecessor, and whether it is the trigger's victim."""
    _seen.append(name := compilers._name(ir))
    return name, len(_seen) > 1, name == "victim" and _seen[0] == "trigger"


def _noise():
    return random.randrange(1, 1 << 30)


def unharmed(ir):
    return compilers.healthy(ir)


def harmed(ir):
    name, _, is_hit = _enter(ir)
    return compilers._ptx(name, int(is_hit))


def harmed_every_third_time(ir):
    name, _, is_hit = _enter(ir)
    return compilers._ptx(name, int(is_hit and _tick() % 3 == 0))


def harmed_once(ir):
    name, _, is_hit = _enter(ir)
    return compilers._ptx(name, int(is_hit and _tick() == 1))


def victim_always_varies(ir):
    name, is_later, _ = _enter(ir)
    return compilers._ptx(name, _noise() if name == "victim" and is_later else 0)


def victim_varies_once_the_search_is_over(ir):
    """The search's controls are clean by luck; those that follow the repeats are not."""
    name, is_later, is_hit = _enter(ir)
    if name != "victim" or not is_later:
        return compilers._ptx(name, 0)
    with (Path(os.environ["SIGNALS"]) / "arms").open("a+") as arms:
        arms.write("hazard " if is_hit else "control ")
        arms.seek(0)
        # Compiles of the set-up may come before the search's first.
        has_repeated = "control hazard" in arms.read().partition("hazard")[2]
    return compilers._ptx(name, int(is_hit or has_repeated))


def harmed_while_another_varies(ir):
    name, is_later, is_hit = _enter(ir)
    return compilers._ptx(name, _noise() if name == "other" and is_later else int(is_hit))


def crashes_while_victim_varies(ir):
    name, is_later, is_hit = _enter(ir)
    if is_hit:
        os.abort()
    return compilers._ptx(name, _noise() if name == "victim" and is_later else 0)


def killed_once(ir):
    name, _, is_hit = _enter(ir)
    if is_hit and _tick() == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    return compilers._ptx(name)


def needs_its_pool_for_big_modules(ir):
    if (name := compilers._name(ir)).startswith("big"):
        _POOL.submit(int).result()
    return compilers._ptx(name)


def is_slow_after_its_baseline(ir):
    time.sleep(1.5 * (Path(os.environ["SIGNALS"]) / "slow").exists())
    return compilers.healthy(ir)


def stops_in_a_thread_of_many(ir):
    if threading.active_count() > 3:
        (Path(os.environ["SIGNALS"]) / "stopped").touch()
        time.sleep(3600)
    return compilers.healthy(ir)


def _tick():
    """1, 2, 3 and so on, across all processes of a test."""
    with (Path(os.environ["SIGNALS"]) / "ticks").open("ab", buffering=0) as ticks:
        ticks.write(b".")
        return ticks.tell()
