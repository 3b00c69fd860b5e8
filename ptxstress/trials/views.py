"""Gives a private view of the file system to each compiler that is the user's own code."""

from collections.abc import Iterator
from contextlib import contextmanager

from ptxstress.compilers.registry import abilities
from ptxstress.files.view import View
from ptxstress.model.settings import CompileOptions
from ptxstress.model.toolchain import Toolchain
from ptxstress.worker.client import Worker


@contextmanager
def view_for(toolchain: Toolchain, options: CompileOptions) -> Iterator[View | None]:
    view = View.create(options) if abilities(toolchain).is_users_code else None
    try:
        yield view
    finally:
        if view:
            view.close()


@contextmanager
def worker_for(toolchain: Toolchain, options: CompileOptions) -> Iterator[Worker]:
    with view_for(toolchain, options) as view, Worker(view=view) as worker:
        yield worker
