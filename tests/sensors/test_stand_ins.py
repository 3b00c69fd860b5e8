"""The C library and the kernel behave under the tracer as they do without it."""

import subprocess

import ptxstress
from ptxstress.api.job import make_job, open_runner
from ptxstress.model.progress import silent
from ptxstress.model.schedule import Compile
from ptxstress.sensors.native.session import Session
from ptxstress.toolchains.resolve import resolve

SOURCE = r"""
#include <malloc.h>
#include <ptxstress.h>
#include <stdio.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <unistd.h>

PTXSTRESS_EXPORT int compile(const char *job, size_t size, char **output) {
    void *page = pvalloc(1);
    int is_a_page = malloc_usable_size(page) >= 4096;
    free(page);

    FILE *child = popen("sleep 0.01; echo", "r");
    fd_set files;
    FD_ZERO(&files);
    FD_SET(fileno(child), &files);
    struct timeval five_seconds = {0, 5000000};
    long ready = syscall(SYS_select, fileno(child) + 1, &files, 0, 0, &five_seconds);
    pclose(child);

    char ptx[200];
    snprintf(ptx, sizeof ptx, ".version 6.0\n.target sm_70\n.address_size 64\n"
             ".visible .entry k%d_%ld() { ret; }\n", is_a_page, ready);
    return ptxstress_ptx(output, ptx);
}
"""


def test_pvalloc_gives_a_whole_page_and_select_waits_for_microseconds(tmp_path):
    (source := tmp_path / "calls.c").write_text(SOURCE)
    library, include = tmp_path / "calls.so", f"-I{ptxstress.get_include()}"
    subprocess.run(["cc", "-shared", "-fPIC", include, source, "-o", library], check=True)
    (job := tmp_path / "job").write_text("1")
    settings = ptxstress.Settings(raw=True, validators=("symbols",))
    spec = f"{library}:compile"
    with open_runner(make_job(job, spec, settings), resolve(spec), silent) as (runner, _):
        assert "k1_1" in runner.subjects[0].ptx
        with Session(runner, [0], lanes=1) as session:
            session.start()
            assert not session.record((), Compile(0)).failures
