"""Small compilers that share files, each beside a cure. A job is a number, which they emit.

Their folder is `cache`, in the working directory.
"""

import contextlib
import ctypes
import fcntl
import hashlib
import os
import pickle
import shlex
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CACHE = Path("cache")
_lock = threading.Lock()
_pools = {}
_current = []


def _ptx(job):
    return (
        ".version 6.0\n.target sm_70\n.address_size 64\n"
        f".visible .entry k()\n{{\n.reg .b32 r;\nadd.s32 r, r, {int(job)};\nret;\n}}\n"
    )


def _path(name):
    CACHE.mkdir(exist_ok=True)
    return CACHE / name


def _entry(job):
    return _path(f"{hashlib.sha256(job).hexdigest()}.ptx")


def _aside(path, data):
    with tempfile.NamedTemporaryFile(dir=CACHE, delete=False) as file:
        file.write(data)
    Path(file.name).replace(path)


def _staged(job, name):
    _path(name).write_text(_ptx(job))
    return _path(name).read_text()


@contextlib.contextmanager
def _locked(name, how=fcntl.flock):
    with _path(name).open("a") as file:
        how(file, fcntl.LOCK_EX)
        yield


def entry_in_place(job):
    if not (path := _entry(job)).exists():
        path.write_text(_ptx(job))
    return path.read_text()


def entry_renamed(job):
    if not (path := _entry(job)).exists():
        _aside(path, _ptx(job).encode())
    return path.read_text()


def slow_entry_renamed(job):
    """A miss does far more work than a hit, so its cache is known for one."""
    if not _entry(job).exists():
        time.sleep(0.005)
    return entry_renamed(job)


def entry_repaired_in_place(job):
    """It takes three preemptions: both must miss, and one must cut what the other has written."""
    if not (path := _entry(job)).exists() or not path.read_text():
        path.write_text(_ptx(job))
    return path.read_text()


def scratch_under_a_mutex(job):
    with _lock:
        return _staged(job, "staged.ptx")


def scratch_of_each_process(job):
    return _staged(job, f"staged-{os.getpid()}.ptx")


def scratch_of_each_process_under_a_mutex(job):
    with _lock:
        return scratch_of_each_process(job)


def scratch_under_flock(job):
    with _locked("lock"):
        return _staged(job, "staged.ptx")


def scratch_under_lockf(job):
    """That lock belongs to the process, so it does not keep threads apart."""
    with _locked("lock", fcntl.lockf):
        return _staged(job, "staged.ptx")


def scratch_under_a_lock_file(job):
    while True:
        with contextlib.suppress(FileExistsError):
            _path("lock").touch(exist_ok=False)
            break
        time.sleep(0.001)
    ptx = _staged(job, "staged.ptx")
    _path("lock").unlink()
    return ptx


def lock_removed_too_early(job):
    with _locked("lock"):
        _path("lock").unlink(missing_ok=True)
        return _staged(job, "staged.ptx")


def lock_removed_after_use(job):
    """It takes three compiles: one waits for the removed file, while a third locks a new one."""
    with _locked("lock"):
        ptx = _staged(job, "staged.ptx")
        _path("lock").unlink(missing_ok=True)
    return ptx


def lock_removed_after_a_look_in_the_cache(job):
    """Likewise, but only a module's first compile writes, so it takes three modules too."""
    with _locked("lock"):
        if not _entry(job).exists():
            _entry(job).write_text(_staged(job, "staged.ptx"))
        ptx = _entry(job).read_text()
        _path("lock").unlink(missing_ok=True)
    return ptx


def lock_removed_after_use_and_checked(job):
    while True:
        with _path("lock").open("a") as file, contextlib.suppress(FileNotFoundError):
            fcntl.flock(file, fcntl.LOCK_EX)
            if os.path.samestat(os.fstat(file.fileno()), _path("lock").stat()):
                ptx = _staged(job, "staged.ptx")
                _path("lock").unlink()
                return ptx


def locks_in_two_orders(job):
    with _locked(f"lock-{int(job) % 2}"), _locked(f"lock-{1 - int(job) % 2}"):
        return _ptx(job)


def folder_made_if_missing(job):
    if not CACHE.exists():
        CACHE.mkdir()
    return _ptx(job)


def newest_in_the_listing(job):
    _aside(path := _entry(job), _ptx(job).encode())
    found = [each.read_text() for each in CACHE.glob("*.ptx")]
    path.unlink(missing_ok=True)
    return "".join(found)


def _by_a_child(job, name):
    script = f"cat > {name}; cat {name}"
    return subprocess.run(script, shell=True, input=_ptx(job).encode(), capture_output=True).stdout


def scratch_of_a_child(job):
    return _by_a_child(job, shlex.quote(str(_path("staged.ptx"))))


def scratch_of_each_child(job):
    return _by_a_child(job, f"{shlex.quote(str(_path('staged')))}-$$")


def racy_behind_pickles(job):
    """Its cache is sound, and holds no PTX as it is."""
    if not (path := _entry(job)).exists():
        _current.clear()
        _current.append(job)
        _aside(path, pickle.dumps(_ptx(_current[0])[::-1]))
    return pickle.loads(path.read_bytes())[::-1]


def reads_what_was_built(job):
    return _entry(job).read_text()


def pool_of_the_first_process(job):
    return (_pools.get(0) or _pools.setdefault(0, ThreadPoolExecutor(1))).submit(_ptx, job).result()


def pool_of_each_process(job):
    pool = _pools.get(os.getpid()) or _pools.setdefault(os.getpid(), ThreadPoolExecutor(1))
    return pool.submit(_ptx, job).result()


def link_to_the_latest(job):
    _aside(_own_folder(job) / "k.ptx", _ptx(job).encode())
    (link := _path(f"link-{os.getpid()}-{threading.get_ident()}")).symlink_to(str(int(job)))
    link.replace(CACHE / "latest")
    return (CACHE / "latest" / "k.ptx").read_text()


def empty_folders_swept(job):
    (_own_folder(job) / "mark").touch()
    for folder in CACHE.iterdir():
        with contextlib.suppress(OSError):
            folder.rmdir()
    return _ptx(job)


def _own_folder(job):
    (folder := _path(str(int(job)))).mkdir(exist_ok=True)
    return folder


def folder_renamed_into_place(job):
    if not (entry := _path(str(int(job)))).is_dir():
        hashlib.pbkdf2_hmac("sha256", job, b"", 20_000)
        (Path(aside := tempfile.mkdtemp(dir=CACHE)) / "k.ptx").write_text(_ptx(job))
        with contextlib.suppress(OSError):
            Path(aside).rename(entry)
    return (entry / "k.ptx").read_text()


def lock_with_patient_retries(job):
    """It gives up after ten seconds of sleep, as SQLite does after its timeout."""
    with _path("lock").open("a") as file:
        for _ in range(40):
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return _staged(job, "staged.ptx")
            time.sleep(0.25)
    raise TimeoutError("the cache is locked")


def patient_retries_against_many_writes(job):
    """The holder could be preempted at each of its writes, for half a second each time."""
    with _path("lock").open("a") as file:
        for _ in range(20):
            with contextlib.suppress(BlockingIOError):
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                with _lock, _path("log").open("wb", buffering=0) as log:
                    for _ in range(12):
                        log.write(job)
                return _ptx(job)
            time.sleep(0.125)
    raise TimeoutError("the cache is locked")


def kernel_in_place(ir):
    """Makes a kernel of the IR's one function, though the IR does not declare it one. Its entry is
    written in two steps, and is valid PTX after each."""
    name = ir.decode().partition("@")[2].partition("(")[0]
    header, start, kernel = _ptx(1).replace("k()", f"{name}()").partition(".visible")
    with _lock:
        if not (path := _entry(ir)).exists():
            _aside(path, header.encode())
            _aside(path, (header + start + kernel).encode())
        return path.read_text()


_compiles = []


def _swept_late(job, lock):
    with lock:
        _compiles.append(None)
        for left_over in CACHE.glob("tmp*") if len(_compiles) == 7 else ():
            left_over.unlink()
        return entry_renamed(job)


def temporary_files_swept_late(job):
    """A process's seventh compile removes what it takes for left-overs, long after every miss."""
    return _swept_late(job, _lock)


def temporary_files_swept_late_under_flock(job):
    return _swept_late(job, _locked("lock"))


def _relocated_once(job, mark_early, mark_late):
    """A second use relocates the entry, and the file's mode says that this has been done."""
    try:
        with _entry(job).open("rb") as file:
            is_relocated, number = os.fstat(file.fileno()).st_mode & 0o100, int(file.read())
    except FileNotFoundError:
        with tempfile.NamedTemporaryFile(dir=CACHE, buffering=0) as new:
            new.write(job)
            with contextlib.suppress(FileExistsError):
                os.link(new.name, _entry(job))
        return _ptx(int(job) + 100)
    if not is_relocated:
        with tempfile.NamedTemporaryFile(dir=CACHE, delete=False, buffering=0) as new:
            new.write(b"%d" % (number := number + 100))
            mark_early(new)
            Path(new.name).replace(_entry(job))
            mark_late(new, _entry(job))
    return _ptx(number)


def mode_set_after_the_rename(job):
    return _relocated_once(job, id, lambda file, path: path.chmod(0o700))


def mode_of_an_open_file_set_after_the_rename(job):
    return _relocated_once(job, id, lambda file, path: os.fchmod(file.fileno(), 0o700))


def mode_set_before_the_rename(job):
    return _relocated_once(job, lambda file: os.fchmod(file.fileno(), 0o700), lambda *_: None)


def offset_taken_before_an_append(job):
    with _path("pack").open("a+b", buffering=0) as pack:
        offset = pack.seek(0, os.SEEK_END)
        pack.write(b"%8d" % int(job))
        return _ptx(os.pread(pack.fileno(), 8, offset))


def calls_with_six_arguments(job):
    """The tracer marks a call in its sixth argument, where these take their flags."""
    (reader, writer), text = os.pipe(), ctypes.create_string_buffer(b"0", 8)
    one_byte, all_bytes = ((ctypes.c_size_t * 2)(ctypes.addressof(text), n) for n in (1, 7))

    def call(*words):
        assert ctypes.CDLL(None).syscall(*map(ctypes.c_long, words)) > 0

    with tempfile.NamedTemporaryFile(dir=_path("")) as file:
        os.write(writer, job)
        call(275, reader, 0, file.fileno(), 0, len(job), 0)  # splice
        os.close(reader), os.close(writer)
        call(328, file.fileno(), ctypes.addressof(one_byte), 1, len(job), 0, 0)  # pwritev2
        call(327, file.fileno(), ctypes.addressof(all_bytes), 1, 0, 0, 0)  # preadv2
    return _ptx(text.value)


def _linked(job, is_flushed):
    if not (path := _entry(job)).exists():
        with tempfile.NamedTemporaryFile("w", dir=CACHE) as file:
            file.write(_ptx(job))
            if is_flushed:
                file.flush()
            with contextlib.suppress(FileExistsError):
                os.link(file.name, path)
        return _ptx(job)
    return path.read_text()


def linked_before_the_flush(job):
    return _linked(job, is_flushed=False)


def linked_after_the_flush(job):
    return _linked(job, is_flushed=True)


def default_if_the_range_is_locked(job):
    with _path("lock").open("a") as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return _ptx(0)
        return _ptx(job)


def waiting_for_the_range(job):
    with _locked("lock", fcntl.lockf):
        return _ptx(job)


def root_renamed_away(job):
    """Job 2 purges the cache, far above the file that job 1 checks and then reads."""
    if job == b"2":
        with contextlib.suppress(FileNotFoundError):
            _path("v1").rename(tempfile.mkdtemp(dir=CACHE))
        return _ptx(job)
    if (path := _path("v1/sm_70/a/b/entry")).exists():
        return path.read_text()
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        _aside(path, _ptx(job).encode())
    return _ptx(job)


def header_replaced_by_its_like(job):
    """Job 2 makes the same header anew. Job 1 refuses one that changes while it is in use."""
    if job == b"2":
        _aside(_path("header"), b"text")
    elif (path := _path("header")).exists():
        with path.open() as file:
            if os.fstat(file.fileno()).st_ino != path.stat().st_ino:
                raise RuntimeError("the header has been modified")
    return _ptx(job)


def bytecode_folder_made_if_missing(job):
    if not (folder := _path("__pycache__")).exists():
        folder.mkdir()
    return _ptx(job)


def installed_prelude_built_once(job):
    """Job 1 asks twice whether the prelude is there, in a folder of installed software."""
    (path := _path("site-packages/jit/prelude")).parent.mkdir(parents=True, exist_ok=True)
    if job == b"2" and not path.exists():
        _aside(path, b"text")
    return _ptx(int(job) + (job == b"1" and path.exists() != path.exists()))


def reading_under_a_shared_range(job):
    with Path(__file__).open() as file:
        fcntl.lockf(file, fcntl.LOCK_SH)
        return _ptx(job)
