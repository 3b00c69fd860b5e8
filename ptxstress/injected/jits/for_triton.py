"""Triton."""

from __future__ import annotations

from .base import Jit, closed_over

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..imports import Watcher
    from ..spooling import Spooler


class Triton(Jit):
    name = "Triton"
    entry_points = ("triton.compile", "triton.compiler.compile")

    def watch_back_end(self, imports: Watcher, spool: Spooler) -> None:
        imports.after("triton.compiler.compiler", lambda compiler: _record(compiler, spool))

    def describe(self, arguments: dict[str, Any]) -> tuple[str, object, object] | None:
        source, target = arguments["src"], arguments.get("target")
        if getattr(target, "backend", "cuda") != "cuda":
            return None
        settings = target, arguments.get("options")
        if isinstance(source, str):  # the path of a file of IR
            return source.rpartition("/")[2], None, (source, settings)
        kernel = source.fn
        details = source.signature, source.constants, source.attrs, closed_over(kernel.fn)
        return source.name, kernel, (details, settings)

    def summarise(self, arguments: dict[str, Any], result: Any) -> dict[str, str]:
        return {"ptx": result.asm["ptx"], "name": result.name}

    def stand_in(self, arguments: dict[str, Any], texts: dict[str, str]) -> object:
        from collections import defaultdict
        from unittest.mock import MagicMock

        kernel = MagicMock(asm=defaultdict(str, ptx=texts["ptx"], cubin=b""))
        kernel.name = kernel.metadata.name = texts["name"]
        return kernel

    def compile(self, entry_point: Callable[..., Any], arguments: dict[str, Any], key: str) -> str:
        return str(entry_point(**arguments).asm["ptx"])


def _record(compiler: Any, spool: Spooler) -> None:
    """Spool the IR of each finished kernel. A hook on a compile stage would miss cached kernels."""
    spool.mark("imported")
    kernel_class = getattr(compiler, "CompiledKernel", None)
    if kernel_class is None:
        return
    initialise = kernel_class.__init__

    def recording_initialise(self: Any, *args: Any, **options: Any) -> None:
        initialise(self, *args, **options)
        try:
            target = self.metadata.target
            if target.backend == "cuda":
                text = self.asm["llir"].encode().decode("latin-1")
                spool.put_ir([text], f".sm_{target.arch}.llir", [])
        except Exception as error:
            spool.complain(error)

    kernel_class.__init__ = recording_initialise
    spool.mark("attached")
