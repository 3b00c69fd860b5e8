"""Small compilers in Python, each with one race. A job is a number, which is all that they emit.

`NAME_locked` is the same function under one lock. Functions in HEALTHY only look racy.
"""

import collections
import contextlib
import ctypes
import decimal
import functools
import heapq
import importlib
import io
import itertools
import os
import queue
import random
import sys
import tempfile
import threading
import types
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = __name__
RACY = {}
"""For each function, the state at fault."""
HEALTHY = []
_outer = threading.Lock()


def _ptx(*numbers):
    body = "".join(f"add.s32 r, r, {number};\n" for number in numbers)
    return (
        ".version 6.0\n.target sm_70\n.address_size 64\n"
        f".visible .entry k()\n{{\n.reg .b32 r;\n{body}ret;\n}}\n"
    )


def _work():
    """A call is a switch point."""


def racy(symbol):
    def register(function):
        def locked(job):
            with _outer:
                return function(job)

        RACY[function.__name__] = symbol
        globals()[f"{function.__name__}_locked"] = locked
        return function

    return register


def healthy(function):
    HEALTHY.append(function.__name__)
    return function


current = 0


@racy(f"{HERE}.current")
def a_global(job):
    global current
    current = int(job)
    _work()
    return _ptx(current)


is_registered = False
_registration_numbers = itertools.count()


@racy(f"{HERE}.is_registered")
def a_check_that_both_pass(job):
    """In sequence, the second compile only reads."""
    global is_registered
    if not is_registered:
        _work()
        is_registered = True
        return _ptx(int(job), next(_registration_numbers))
    return _ptx(int(job), 0)


_handed = threading.Lock()
handed_over = 0


@racy(f"{HERE}.handed_over")
def a_lock_that_another_thread_releases(job):
    global handed_over
    _handed.acquire()
    helper = threading.Thread(target=_handed.release)
    helper.start()
    helper.join()
    handed_over = int(job)
    _work()
    return _ptx(handed_over)


class Target:
    __slots__ = ("arch",)
    level = 0

    def optimisation(self):
        return self.level


class Sm70(Target):
    __slots__ = ()


_target = Target()


@racy("Target.arch")
def a_slot(job):
    _target.arch = int(job)
    _work()
    return _ptx(_target.arch)


@racy("Target.level")
def a_class_attribute_read_through_a_new_object(job):
    if int(job) == 2:
        Target.level = 3
        _work()
        Target.level = 0
    return _ptx(int(job), Sm70().optimisation())


class Options:
    fast = False


_options = Options()


@racy("Options.fast")
def an_option_that_is_put_back(job):
    """It takes two preemptions, since a whole compile leaves the option as it found it."""
    name = "fast"
    before = getattr(_options, name)
    setattr(_options, name, int(job) == 2)
    _work()
    fast = vars(_options)[name]
    setattr(_options, name, before)
    return _ptx(int(job), int(fast))


def _make_counter():
    count = 0

    def number(job):
        nonlocal count
        count = 0
        for _ in range(int(job) + 1):
            count += 1
        return _ptx(count)

    return number


_number = _make_counter()


@racy(f"{HERE}._make_counter.count")
def a_closure_cell(job):
    return _number(job)


_scopes = []


@racy(f"{HERE}._scopes")
def a_stack(job):
    _scopes.append(int(job))
    depth = len(_scopes)
    _scopes.pop()
    return _ptx(int(job), depth)


_latest = {}


@racy(f"{HERE}._latest")
def an_entry_that_is_evicted(job):
    if job not in _latest:
        _latest.clear()
        _latest[job] = int(job)
    _work()
    return _ptx(_latest[job])


_in_progress = set()


@racy(f"{HERE}._in_progress")
def a_guard_against_recursion(job):
    """Only two compiles of one module meet."""
    if job in _in_progress:
        raise RecursionError("the kernel calls itself")
    _in_progress.add(job)
    _work()
    _in_progress.discard(job)
    return _ptx(int(job))


_uses = collections.defaultdict(list, {b"": []})


@racy(f"{HERE}._uses")
def a_dict_that_grows_while_it_is_walked(job):
    _uses[job]
    for _name, _ in enumerate(_uses.values()):
        _work()
    return _ptx(int(job))


_ready = []


@racy(f"{HERE}._ready")
def a_list_that_a_native_function_changes(job):
    heapq.heappush(_ready, int(job))
    return _ptx(heapq.heappop(_ready))


@racy(f"{HERE}.a_default_argument.__defaults__")
def a_default_argument(job, lines=[]):  # noqa: B006 - that is the fault
    lines += [int(job)]
    text = _ptx(*lines)
    del lines[:]
    return text


_text = io.StringIO()


@racy(f"{HERE}._text")
def a_text_buffer(job):
    _text.seek(0)
    print(int(job), file=_text)
    return _ptx(_text.getvalue().split()[0])


_bytes = ctypes.create_string_buffer(16)
_libc = ctypes.CDLL(None)
_libc.getenv.restype = ctypes.c_char_p


@racy(f"{HERE}._bytes")
def a_buffer_that_native_code_fills(job):
    _libc.snprintf(_bytes, 16, b"%d", int(job))
    return _ptx(int(_bytes.value))


_labels = itertools.count()


@racy(f"{HERE}._labels")
def labels_that_are_taken_to_be_consecutive(job):
    first = next(_labels)
    return _ptx(int(job), next(_labels) - first)


@racy("random._inst")
def the_seed_of_the_random_module(job):
    random.seed(job)
    return _ptx(random.getrandbits(16))


class Builder:
    def __init__(self):
        self.result = None


@functools.cache
def _builder():
    return Builder()


@racy("Builder.result")
def an_object_from_a_cache(job):
    builder = _builder()
    builder.result = int(job)
    _work()
    return _ptx(builder.result)


_intrinsics = None


@racy(f"{HERE}._intrinsics")
def a_table_that_is_published_before_it_is_filled(job):
    global _intrinsics
    if _intrinsics is None:
        _intrinsics = {}
        for name in ("sin", "cos"):
            _intrinsics[name] = len(name)
    return _ptx(int(job), _intrinsics["cos"])


@racy("TOY_ARCH")
def the_environment(job):
    os.environ["TOY_ARCH"] = job.decode().strip()
    return _ptx(os.environ["TOY_ARCH"])


@racy("TOY_FLAGS")
def the_environment_as_native_code_reads_it(job):
    os.putenv("TOY_FLAGS", job.strip())
    return _ptx(int(_libc.getenv(b"TOY_FLAGS")))


@racy("the working directory")
def the_working_directory(job):
    os.chdir(Path(os.environ["TOY_FOLDER"], "jobs" if int(job) == 1 else ""))
    return _ptx(int(job), int(Path("1").exists()))


@racy("sys.stdout")
def captured_output(job):
    with contextlib.redirect_stdout(io.StringIO()) as captured:
        print(int(job))
    return _ptx(*captured.getvalue().split())


@racy("warnings.filters")
def a_filter_for_warnings(job):
    with warnings.catch_warnings():
        warnings.simplefilter("error" if int(job) == 1 else "ignore")
        return _ptx(int(job), int(warnings.filters[0][0] == "error"))


@racy("warnings.filters")
def a_warning_under_the_filter_of_another(job):
    if int(job) == 1:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
    else:
        warnings.warn("this form is old", stacklevel=1)
    return _ptx(int(job))


@racy("warnings.filters")
def filters_that_are_restored_out_of_order(job):
    """Job 2 only warns while no job 1 is under way, so only a later compile is harmed."""
    with _gate:
        if int(job) == 2:
            if not _strict:
                warnings.warn("this form is old", stacklevel=1)
            return _ptx(2)
        _strict.append(job)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
    with _gate:
        _strict.pop()
    return _ptx(1)


_gate, _strict = threading.Lock(), []
_context = decimal.Context()
_context.divide(1, 3)


@racy(f"{HERE}._context")
def an_attribute_that_a_native_method_uses(job):
    _context.prec = int(job)
    _work()
    return _ptx(str(_context.divide(1, 3))[2:])


_raw = bytearray(4)
_words = memoryview(_raw).cast("I")


@racy(f"{HERE}._raw")
def a_buffer_behind_a_view(job):
    _words[0] = int(job)
    _work()
    return _ptx(_words[0])


@racy("Builder.__subclasses__")
def the_newest_subclass(job):
    class Kernel(Builder):
        number = int(job)

    return _ptx(Builder.__subclasses__()[-1].number)


def _descend(depth):
    return depth and _descend(depth - 1)


@racy("the recursion limit")
def a_recursion_limit_that_is_put_back(job):
    number, before = int(job), sys.getrecursionlimit()
    sys.setrecursionlimit(before + 3000)
    _descend(2000)
    sys.setrecursionlimit(before)
    return _ptx(number)


@racy("the limit on an integer's digits")
def a_limit_on_digits_that_is_put_back(job):
    before = sys.get_int_max_str_digits()
    sys.set_int_max_str_digits(0)
    digits = len(str(10**5000))
    sys.set_int_max_str_digits(before)
    return _ptx(int(job), digits)


_digits_lock = threading.Lock()


@racy("the limit on an integer's digits")
def a_limit_on_digits_that_is_found_lifted(job):
    """The compile that fails never writes the limit, and holds no lock when it relies on it."""
    number = int(job)
    with _digits_lock:
        if before := sys.get_int_max_str_digits():
            sys.set_int_max_str_digits(0)
    _work()
    digits = len(f"{10**5000}")
    with _digits_lock:
        if before:
            sys.set_int_max_str_digits(before)
    return _ptx(number, digits)


class Constant:
    def __neg__(self):
        return 0


@racy("Constant.__neg__")
def an_operator_that_is_patched(job):
    """The second module only uses the operator, which no instruction shows as a read."""
    if (number := int(job)) == 1:
        before, Constant.__neg__ = Constant.__neg__, lambda self: 1
        _work()
        Constant.__neg__ = before if before(None) == 0 else lambda self: 0
        return _ptx(number)
    return _ptx(number, -Constant())


_lowerings = [type("Lowering", (), {"__neg__": Constant.__neg__}) for _ in range(41)]


@racy("Lowering.__neg__")
def an_operator_that_is_patched_before_many_others(job):
    relied_on, *others = _lowerings
    if (number := int(job)) == 1:
        relied_on.__neg__ = lambda self: 1
        _work()
        relied_on.__neg__ = Constant.__neg__
        for each in others:
            each.__neg__ = lambda self: 2
        return _ptx(number)
    return _ptx(number, -relied_on())


_launch, _FIELD = Options(), "{.warps}"
_launch.warps = 0


@racy("Options.warps")
def an_attribute_that_only_native_code_reads(job):
    _launch.warps = int(job)
    _work()
    return _ptx(_FIELD.format(_launch))


class Mode(threading.local):
    __slots__ = ("level",)


_mode = Mode()


@racy("Mode.level")
def a_slot_of_a_thread_local(job):
    _mode.level = int(job)
    _work()
    return _ptx(_mode.level)


_registers = itertools.cycle(range(4))


@racy(f"{HERE}._registers")
def an_iterator_inside_another(job):
    first = dict(zip("ab", _registers, strict=False))
    second = dict(zip("cd", _registers, strict=False))
    return _ptx(int(job), first["a"], second["c"])


class Dialect:
    width = 0


_dialects = []


def _width():
    return 32


@racy("a_subclass_that_is_found_before_it_is_filled.<locals>.Tensor.width")
def a_subclass_that_is_found_before_it_is_filled(job):
    if not Dialect.__subclasses__():
        with _gate:
            if not _dialects:

                class Tensor(Dialect):
                    pass

                Tensor.width = _width()
                _dialects.append(Tensor)
    return _ptx(int(job), Dialect.__subclasses__()[0].width)


@racy("Dialect.width")
def a_class_attribute_read_through_a_new_subclass(job):
    if (number := int(job)) == 1:
        Dialect.width = Dialect.width + 1
        _work()
        Dialect.width = Dialect.width - 1
        return _ptx(number)
    return _ptx(number, type("Local", (Dialect,), {})().width)


_arguments = []


@racy(f"{HERE}._arguments")
def a_list_that_is_spread_into_a_call(job):
    _arguments[:] = [int(job)]
    _work()
    return _ptx(*_arguments)


@racy("tests.support.python_plugin.WIDTH")
def an_import_that_is_half_done(job):
    name = "tests.support.python_plugin"
    plugin = sys.modules.get(name) or importlib.import_module(name)
    return _ptx(int(job), plugin.WIDTH)


_types, _constants = threading.Lock(), threading.RLock()


@racy(f"{HERE}._types")
def locks_in_opposite_orders(job):
    first, second = (_types, _constants) if int(job) == 1 else (_constants, _types)
    with first:
        _work()
        with second:
            return _ptx(int(job))


_state = types.SimpleNamespace(arch=0, is_busy=False)
_state_lock = threading.Lock()


@racy(f"{HERE}._state.arch")
def a_lock_that_is_dropped_midway(job):
    with _state_lock:
        _state.arch = int(job)
    with _state_lock:
        return _ptx(_state.arch)


@racy(f"{HERE}._state_lock")
def a_lock_that_is_only_tried(job):
    is_optimised = _state_lock.acquire(blocking=False)
    if is_optimised:
        _state_lock.release()
    return _ptx(int(job), int(is_optimised))


_results = queue.Queue()


@racy(f"{HERE}._results.queue")
def a_queue_that_hands_results_to_anyone(job):
    _results.put(int(job))
    return _ptx(_results.get())


_pool = ThreadPoolExecutor(2)
_scratch = {}


def _lower(number):
    _scratch["number"] = number
    _work()
    return _scratch["number"]


@racy(f"{HERE}._scratch")
def state_on_the_threads_of_a_pool(job):
    return _ptx(_pool.submit(_lower, int(job)).result())


_modules = weakref.WeakValueDictionary()


@racy(f"{HERE}._modules.data")
def a_weak_cache(job):
    if job in _modules:
        builder = _modules[job]
    else:
        builder = _modules[job] = Builder()
    _work()
    return _ptx(int(job), int(builder is not None))


def a_lock_with_a_time_limit(job):
    number = int(job)
    if not _state_lock.acquire(timeout=5):
        raise TimeoutError
    _state_lock.release()
    return _ptx(number)


_total = 0


@healthy
def an_update_that_the_gil_makes_atomic(job):
    """Only without the GIL can a thread be switched between these lines."""
    global _total
    number = int(job)
    _total = number
    seen = _total
    return _ptx(seen)


_local = threading.local()


@healthy
def state_of_each_thread(job):
    lines = vars(_local).setdefault("lines", [])
    lines.append(int(job))
    _work()
    return _ptx(lines.pop())


_turn = threading.Condition()


class Stack(threading.local):
    def __init__(self):
        self.lines = []


_stack = Stack()


@healthy
def a_subclass_with_state_of_each_thread(job):
    _stack.lines.append(int(job))
    _stack.top = _stack.lines[-1]
    _work()
    return _ptx(_stack.lines.pop(), _stack.top)


@healthy
def a_turn_that_is_waited_for(job):
    number = int(job)
    with _turn:
        _turn.wait_for(lambda: not _state.is_busy)
        _state.is_busy = True
    _state.arch = number
    _work()
    text = _ptx(_state.arch)
    with _turn:
        _state.is_busy = False
        _turn.notify()
    return text


_claims = {}


@healthy
def a_turn_that_is_spun_for(job):
    mine, number = object(), int(job)
    while _claims.setdefault("turn", mine) is not mine:
        pass
    _state.arch = number
    _work()
    text = _ptx(_state.arch)
    del _claims["turn"]
    return text


@healthy
def an_import_in_a_function(job):
    from tests.support import python_plugin

    return _ptx(int(job), python_plugin.WIDTH)


@healthy
def a_pool_with_no_state(job):
    return _ptx(_pool.submit(int, job).result())


@functools.lru_cache(maxsize=1)
def _parsed(job):
    return int(job)


@healthy
def what_the_standard_library_keeps_safe(job):
    name = tempfile.gettempprefix() + str(_parsed(job))
    return _ptx(*__import__("re").findall(r"[0-9]+", name))
