"""A C library that crashes and hangs to order, and a worker's task that calls it from threads."""

import ctypes
import errno
import os
import resource
import select
import struct
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context

from ptxstress.model.errors import ToolchainError
from ptxstress.worker.client import Worker
from ptxstress.worker.commands import CommandRunner
from ptxstress.worker.death import WorkerDied
from ptxstress.worker.main import leave, reporting
from ptxstress.worker.protocol import frame, write_all
from ptxstress.worker.supervisor import supervise
from tests.support import native

SOURCE = """\
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
static _Atomic int waiting, started;
void wait_for_ever(void) { waiting++; for (;;) pause(); }
void spin(void) { for (;;) ; }
static void after_the_other(void) { while (!waiting) usleep(1000); }
void store_to_null(void) { after_the_other(); *(volatile int *)0 = 1; }
void free_twice(void) { after_the_other(); void *p = malloc(5000); malloc(5000); free(p); free(p); }
int recurse(int n) { volatile char room[200] = {0}; return recurse(n + 1) + room[1]; }
void overflow(void) { after_the_other(); recurse(0); }
void use_all_memory(void) { for (;;) *(volatile char *)malloc(1 << 20) = 1; }
static void *nap(void *barrier) { if (barrier) pthread_barrier_wait(barrier); return 0; }
static void after_the_start(void) { while (!started) usleep(1000); }
static void *run(void *function) { after_the_start(); ((void (*)(void))function)(); return 0; }
int main(int count, char **words) {
  pthread_t threads[8];
  pthread_barrier_t all;
  if (!strcmp(words[1], "in-turn"))
    for (int i = 0; i < 8; i++) pthread_create(threads, 0, nap, 0), pthread_join(threads[0], 0);
  else if (!strcmp(words[1], "together")) {
    pthread_barrier_init(&all, 0, 9);
    for (int i = 0; i < 8; i++) pthread_create(threads + i, 0, nap, &all);
    if (count > 2) sleep(1);
    pthread_barrier_wait(&all);
  } else {
    pthread_create(threads, 0, run, wait_for_ever);
    pthread_create(threads + 1, 0, run, strcmp(words[1], "crash") ? spin : store_to_null);
    started = 1; /* a thread that dies inside pthread_create may have no backtrace */
    pthread_join(threads[1], 0);
  }
  return 0;
}
"""


def build(output, *flags):
    return str(native.build(output, SOURCE, ("-g", "-O0", "-w", "-pthread", *flags)))


def line_of(function):
    lines = SOURCE.splitlines()
    return next(number for number, line in enumerate(lines, 1) if f" {function}(" in line)


@dataclass(frozen=True)
class CallTogether:
    """Calls each function on a thread of its own, after a reply that says they have started."""

    library: str
    functions: tuple[str, ...]
    forked: bool = False

    def perform(self, channel):
        library = ctypes.CDLL(self.library)
        if self.forked and os.fork():
            leave(os.waitstatus_to_exitcode(os.wait()[1]))

        def work(name):
            with reporting(channel):
                library[name]()

        threads = [threading.Thread(target=work, args=(name,)) for name in self.functions]
        for thread in threads:
            thread.start()
        channel.send("started")
        for thread in threads:
            thread.join()


@dataclass(frozen=True)
class Load:
    library: str

    def perform(self, channel):
        try:
            ctypes.CDLL(self.library)
        except OSError as error:
            raise ToolchainError(str(error)) from None


def death_of(task, **options):
    with Worker(**options) as worker:
        try:
            list(worker.perform(task, 60))
        except WorkerDied as died:
            return died.death
    return None


def run_once(*command):
    with CommandRunner() as runner:
        return runner.run(command, timeout=60)


def supervise_with_a_late_reader():
    """The first look finds nothing, and the command prints and ends before the reader goes on."""
    real = select.select

    def late(*arguments):
        select.select = real
        time.sleep(0.5)
        return [], [], []

    select.select = late
    return supervise(["echo", "last words"], os.environ, None, 60).output


def in_new_process(prepare, function, *arguments, **options):
    with ProcessPoolExecutor(1, get_context("spawn"), prepare) as pool:
        return pool.submit(function, *arguments, **options).result()


def limit_address_space():
    resource.setrlimit(resource.RLIMIT_AS, (2_000_000 << 10, 2_000_000 << 10))


def deny_ptrace():
    """Make ptrace fail in this process and its descendants, as a container's filter does."""
    number, load, equals, give = 101, 0x20, 0x15, 0x06
    steps = [(load, 0, 0, 0), (equals, 0, 1, number)]
    steps += [(give, 0, 0, 0x50000 | errno.EPERM), (give, 0, 0, 0x7FFF0000)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    libc = ctypes.CDLL(None)
    assert libc.prctl(38, 1, 0, 0, 0) == 0  # no new privileges
    assert libc.prctl(22, 2, program, 0, 0) == 0  # a seccomp filter


class Garble:
    """Sends a sound reply and a damaged one, as a process with a corrupt heap may, and lives on."""

    def perform(self, channel):
        sound = frame("sound")
        write_all(channel._replies, sound + sound[:8] + bytes(len(sound) - 8) + sound)
        channel.receive()
