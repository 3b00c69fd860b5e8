"""Compilers with a lock around all of a compile, held in the ways that real ones are."""

import _thread
import hashlib
import threading

compile_lock = threading.Lock()
current_job = None


class CompilerLock:
    def __init__(self):
        self._lock = threading.RLock()

    def __enter__(self):
        self._lock.acquire()

    def __exit__(self, *error):
        self._lock.release()

    def is_held(self):
        return self._lock._is_owned()


class Backend:
    lock = threading.Lock()


global_lock = CompilerLock()
take, give = compile_lock.acquire, compile_lock.release
_kept_in_a_tuple = (threading.Lock(),)
frozen_lock = _kept_in_a_tuple[0]


def _work(job):
    for _ in range(20):
        hashlib.pbkdf2_hmac("sha256", job, b"", 50)


def _ptx(value):
    body = f".reg .b32 %r<2>;\nmov.u32 %r1, {value};\nret;"
    return f".version 6.0\n.target sm_70\n.address_size 64\n.visible .func f()\n{{\n{body}\n}}\n"


def _racy(job):
    global current_job
    current_job = int(job)
    _work(job)
    return _ptx(current_job)


def _healthy(job):
    _work(job)
    return _ptx(int(job))


def needs_it(job):
    with compile_lock:
        return _racy(job)


def needs_it_inside_an_object(job):
    with global_lock, global_lock:
        assert global_lock.is_held()
        return _racy(job)


def needs_it_on_a_class(job):
    with Backend().lock:
        return _racy(job)


def needs_it_through_bound_methods(job):
    take()
    try:
        return _racy(job)
    finally:
        give()


def does_not_need_it(job):
    with compile_lock:
        return _healthy(job)


def does_not_need_it_but_hides_some_code(job):
    _thread.start_new_thread(int, ())  # such a thread runs untraced
    return does_not_need_it(job)


def holds_it_briefly(job):
    with compile_lock:
        pass
    return _healthy(job)


def cannot_be_rid_of_it(job):
    with _kept_in_a_tuple[0]:
        return _racy(job)


class BothLocks:
    def __init__(self):
        self.outer, self.inner = threading.RLock(), CompilerLock()

    def __enter__(self):
        self.outer.acquire()
        self.inner.__enter__()

    def __exit__(self, *error):
        self.inner.__exit__()
        self.outer.release()


double_lock = BothLocks()


def needs_one_of_two(job):
    with double_lock:
        return _racy(job)


def synchronised(function):
    lock = threading.Lock()

    def locked(job):
        with lock:
            return function(job)

    return locked


needs_it_in_a_closure = synchronised(_racy)
condition, lock_of_device = threading.Condition(), {0: threading.Lock()}


def needs_it_as_a_condition(job):
    with condition:
        return _racy(job)


def needs_it_for_a_device(job):
    with lock_of_device[0]:
        return _racy(job)


if __name__ == "__main__":  # locked_toys.py FUNCTION THREADS FOLDER
    import sys
    from concurrent.futures import ThreadPoolExecutor
    from pathlib import Path

    def save(job):
        Path(sys.argv[3], f"{job}.ptx").write_text(globals()[sys.argv[1]](b"%d" % job))

    with ThreadPoolExecutor(int(sys.argv[2])) as pool:
        list(pool.map(save, range(6)))
