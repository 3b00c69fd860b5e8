from contextlib import ExitStack

import pytest

import ptxstress
from ptxstress.model.module import Module
from ptxstress.model.settings import CompileOptions
from ptxstress.toolchains.resolve import resolve
from ptxstress.trials.baseline import establish
from ptxstress.trials.checker import Checker
from ptxstress.trials.runner import Runner
from tests.support import faults, native, toys
from tests.support.searches import PYTHON_PRELUDE

TINY = (
    Module("poison.ll", b"define i32 @poison(i32 %x) {\n  ret i32 %x\n}\n"),
    Module("victim.ll", b"define i32 @victim(i32 %x) {\n  %y = mul i32 %x, %x\n  ret i32 %y\n}\n"),
)
AROUND_LLVM = {"cached-machine": "14", "cached-machine-locked": "14"}
"""These need a real target machine. The other faults wrap a stand-in,
which spares each test the search through LLVM's first compile."""
PRELUDE = r"""
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include "toy.h"

static pthread_mutex_t mutex;
/* Adds 0 to the PTX, unless another compile comes between the two critical sections. */
static void split(Job *job, volatile long *word) {
    pthread_mutex_lock(&mutex), *word = hash(job->name), pthread_mutex_unlock(&mutex);
    pthread_mutex_lock(&mutex), add(job, *word - hash(job->name)), pthread_mutex_unlock(&mutex);
}
"""


@pytest.fixture
def runner():
    """Builds a runner. Only the static validators run, unless ``validators`` says otherwise."""
    with ExitStack() as cleanup:

        def build(spec, modules=TINY, timeout=None, validators=("symbols", "calls"), all_used=True):
            toolchain, options = resolve(str(spec)), CompileOptions()
            checker = cleanup.enter_context(Checker(validators))
            subjects, statuses = establish(toolchain, options, modules, checker)
            assert len(subjects) == len(modules) or not all_used, statuses
            return Runner(toolchain, options, subjects, checker, timeout)

        yield build


@pytest.fixture
def faulty(runner, tmp_path):
    """Builds a runner on the library with that injected fault."""

    def build(name, **settings):
        return runner(faults.build(name, tmp_path, AROUND_LLVM.get(name)), **settings)

    return build


@pytest.fixture
def toy(runner, tmp_path, monkeypatch):
    """Builds a runner on a compiler whose ``compile_toy`` is in ``source``."""
    monkeypatch.setattr("ptxstress.explore.survey.LONGEST_HISTORY", 20)

    def build(source, jobs=toys.JOBS, **settings):
        flags = ["-shared", "-fPIC", "-pthread", f"-I{toys.SOURCES}"]
        library = native.build(tmp_path / "case.so", f"{PRELUDE}{source}\nEXPORT(toy)", flags)
        modules = [Module(job[0], job.encode(), is_ir=False) for job in jobs]
        return runner(f"{library}:toy", modules, validators=("symbols",), **settings)

    return build


@pytest.fixture
def locate_source(tmp_path, monkeypatch):
    """Searches a compiler whose Python source defines ``compile``, on the jobs 1 to ``jobs``."""
    monkeypatch.syspath_prepend(tmp_path)
    (folder := tmp_path / "jobs").mkdir()

    def locate(source, is_fixed=False, jobs=4):
        for number in map(str, range(1, jobs + 1)):
            (folder / number).write_text(number)
        (tmp_path / "toy.py").write_text(PYTHON_PRELUDE.format(is_fixed=is_fixed) + source)
        settings = ptxstress.Settings(raw=True, out=tmp_path / "out", validators=("symbols",))
        return ptxstress.find_shared_state(folder, llvm="toy:compile", settings=settings)

    return locate
