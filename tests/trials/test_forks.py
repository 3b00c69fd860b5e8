"""A set-up that a fork would break is found out, and gets newly started processes."""

import time

import pytest

from ptxstress.model.module import Module
from ptxstress.model.settings import CompileOptions
from ptxstress.model.trial import Step, sequence
from ptxstress.toolchains.resolve import resolve
from ptxstress.trials.baseline import establish
from ptxstress.trials.checker import Checker
from ptxstress.trials.input_check import with_inputs_checked
from ptxstress.trials.preflight import preflight
from ptxstress.trials.runner import Runner
from tests.support import native

SOURCE = r"""
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static pid_t owner;
static int is_forked;
static char *table;

static void note_fork(void) { is_forked = 1; }
static void sleep_for_ever(void) { for (;;) pause(); }
static void *idle(void *nothing) { sleep_for_ever(); return nothing; }

void compile_init(void) { pthread_t thread; owner = getpid(); SET_UP; }

int compile(const char *input, size_t size, char **output) {
    *output = strdup(".version 7.0\n.target sm_70\n.address_size 64\n.entry k() { ret; }\n");
    /* The first module compiles anywhere, and only the smaller one needs the set-up. */
    if (size == 1) { USE; }
    return 0;
}
"""
MODULES = [Module("large", b"large", is_ir=False), Module("small", b"s", is_ir=False)]
OPTIONS = CompileOptions()
MAP = "table = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);"


def checked(folder, set_up="", use=""):
    source = SOURCE.replace("SET_UP", set_up).replace("USE", use)
    library = native.build(folder / "libcase.so", source, ("-shared", "-fPIC", "-pthread"))
    return preflight(resolve(f"{library}:compile"), OPTIONS)


@pytest.fixture(scope="module")
def checker():
    with Checker(("symbols",)) as checker:
        yield checker


@pytest.mark.parametrize(
    "set_up",
    ["pthread_create(&thread, 0, idle, 0)", MAP + "madvise(table, 4096, MADV_DONTFORK)"],
    ids=["thread", "withheld-memory"],
)
def test_what_a_set_up_leaves_behind_shows_before_any_compile(tmp_path, set_up):
    assert not checked(tmp_path, set_up).survives_fork


@pytest.mark.slow
@pytest.mark.parametrize(
    ("set_up", "use"),
    [
        ("", "if (getpid() != owner) return 3"),
        ("pthread_atfork(0, 0, note_fork)", "if (is_forked) sleep_for_ever()"),
        ("pthread_atfork(0, 0, abort)", ""),
    ],
    ids=["refuses", "hangs", "dies-in-the-fork"],
)
def test_a_compiler_that_fails_only_in_forks_gets_new_processes(tmp_path, checker, set_up, use):
    toolchain, start = checked(tmp_path, set_up, use), time.monotonic()
    subjects, statuses = establish(toolchain, OPTIONS, MODULES, checker, timeout=60)
    assert [status.status for status in statuses] == ["used", "used"]
    assert time.monotonic() - start < 30
    runner = Runner(toolchain, OPTIONS, subjects, checker)
    assert not runner.toolchain.survives_fork
    tally = runner.run(sequence([Step(1)], times=2), "twice")
    assert (tally.total, tally.failures) == (2, 0)


def test_a_module_that_fails_everywhere_is_not_blamed_on_the_fork(tmp_path, checker):
    toolchain = checked(tmp_path, use="return 3")
    subjects, statuses = establish(toolchain, OPTIONS, MODULES, checker)
    assert [status.status for status in statuses] == ["used", "excluded"]
    assert Runner(toolchain, OPTIONS, subjects, checker).toolchain.survives_fork


def test_baselines_are_made_again_if_a_fork_quietly_gives_another_output(tmp_path, checker):
    toolchain = checked(tmp_path, use='if (getpid() == owner) strstr(*output, "70")[1] = 0x35')
    subjects, _ = establish(toolchain, OPTIONS, MODULES[1:], checker)
    runner = with_inputs_checked(Runner(toolchain, OPTIONS, subjects, checker))
    assert not runner.toolchain.survives_fork
    assert "sm_75" in runner.subjects[0].ptx
