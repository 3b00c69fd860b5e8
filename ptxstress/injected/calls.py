"""Intercepts a script's explicit compiles, and gives each a key that is the same in every run."""

from __future__ import annotations

import os
import sys

from .jits import JITS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any

    from .imports import Watcher
    from .jits.base import Jit

_FRAMEWORKS = ("numba", "numba_cuda", "numba_cuda_mlir", "triton", "warp", "torch")
"""Calls from these packages are ignored: they are part of a launch and cannot be run alone."""


class Call:
    def __init__(
        self, key: str, jit: Jit, entry_point: Callable[..., Any], arguments: dict[str, Any]
    ) -> None:
        self.key, self.jit, self.entry_point, self.arguments = key, jit, entry_point, arguments

    def compile(self) -> str:
        return self.jit.compile(self.entry_point, self.arguments, self.key)


class Interceptor:
    """Passes each explicit compile of this process to `handle`, whose result the script gets."""

    def __init__(
        self,
        imports: Watcher,
        handle: Callable[[Call], object],
        in_a_worker: Callable[[], None] = lambda: None,
    ) -> None:
        """A compile in a worker process cannot be made again, so `in_a_worker` only hears of it."""
        self._handle, self._in_a_worker, self._process = handle, in_a_worker, os.getpid()
        self._kernels: dict[str, list[object]] = {}
        for jit in JITS.values():
            jit.prepare(imports)
            for entry_point in jit.entry_points:
                module, _, name = entry_point.rpartition(".")
                imports.after(module, self._wrapping(jit, name))

    def forget_kernels(self) -> None:
        """Number the kernels of the next script as if it had a process of its own."""
        self._kernels.clear()

    def _is_a_worker(self) -> bool:
        pools = sys.modules.get("multiprocessing")
        return os.getpid() != self._process or bool(pools and pools.parent_process())

    def _wrapping(self, jit: Jit, name: str) -> Callable[[ModuleType], None]:
        def wrap(module: ModuleType) -> None:
            import functools

            found = getattr(module, name, None)
            if found is None or hasattr(found, "_ptxstress_wraps"):
                return

            @functools.wraps(found)
            def intercepting(*args: Any, **options: Any) -> Any:
                caller = str(sys._getframe(1).f_globals.get("__name__")).partition(".")[0]
                is_explicit = caller not in _FRAMEWORKS
                if is_explicit and self._is_a_worker():
                    self._in_a_worker()
                    is_explicit = False
                call = self._call(jit, found, args, options) if is_explicit else None
                return self._handle(call) if call else found(*args, **options)

            vars(intercepting)["_ptxstress_wraps"] = True
            setattr(module, name, intercepting)

        return wrap

    def _call(
        self, jit: Jit, entry_point: Any, args: tuple[Any, ...], options: dict[str, Any]
    ) -> Call | None:
        """The Call for these arguments, or None if they are invalid or ask for no PTX.

        Its key does not depend on the order of the calls, which threads may change. Only kernels
        that are otherwise alike are numbered in the order in which they are first seen.
        """
        import hashlib
        import inspect
        import re

        try:
            arguments = dict(inspect.signature(entry_point).bind(*args, **options).arguments)
            described = jit.describe(arguments)
        except Exception:  # the JIT itself says what is wrong with the call
            return None
        if described is None:
            return None
        name, kernel, details = described
        text = re.sub(r" at 0x[0-9a-f]+", "", repr((entry_point.__name__, name, details)))
        alike = self._kernels.setdefault(text, [])
        if not any(each is kernel for each in alike):
            alike.append(kernel)
        number = next(n for n, each in enumerate(alike) if each is kernel)
        digest = hashlib.sha256(f"{text} {number}".encode(errors="replace")).hexdigest()
        readable = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")[:64] or "kernel"
        return Call(f"{readable}-{digest[:8]}", jit, entry_point, arguments)
