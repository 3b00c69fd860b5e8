"""The one place that starts drgn, which reads ELF and DWARF and unwinds stacks for us."""

import warnings
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import drgn


def new_program() -> "drgn.Program":
    """A drgn program with an empty address space, which never downloads debug information.

    Never call this in a process that compiles: on free-threaded Python, drgn switches the GIL on.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The global interpreter lock", RuntimeWarning)
        import drgn  # 50 ms, which most commands never need

    program = drgn.Program(drgn.host_platform)
    program.set_enabled_debug_info_finders(["standard"])  # the other, debuginfod, downloads
    return program


def load(program: "drgn.Program", path: str, span: range, *, debug: bool) -> "drgn.Module":
    """Place a file in the address space. One that cannot be read has no ``loaded_file_bias``."""
    import drgn

    module = program.extra_module(path, span.start, create=True)
    module.address_range = (span.start, span.stop)
    if not debug:
        module.debug_file_status = drgn.ModuleFileStatus.DONT_NEED
    module.try_file(path, force=True)
    if debug and module.loaded_file_path:
        program.load_module_debug_info(module)  # from a separate file, if one is installed
    return module
