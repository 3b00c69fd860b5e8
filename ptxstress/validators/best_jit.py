"""The default JIT check: the driver if it can take the file, else nvJitLink, else ptxas."""

from ptxstress.model.diagnostics import Diagnostic, errors, is_checked
from ptxstress.validators import driver, jit, nvjitlink, ptxas


def ask(text: str, spares_gpu: bool = False) -> tuple[str, list[Diagnostic]]:
    """The name of the validator that judged ``text``, and what it said.

    With ``spares_gpu`` the driver is left alone, since the compiler under test may need the GPU.
    """
    # Only ptxas can check the pragma for shared-memory spilling, which a linker rejects.
    if jit.SPILLING.search(text) and is_checked(found := _by_ptxas(text)):
        return "ptxas", found
    if not spares_gpu and driver.has_gpu() and is_checked(found := driver.check(text)):
        return "driver", found
    found = nvjitlink.check(text)
    if not is_checked(found):
        second = _by_ptxas(text)
        return ("ptxas", second) if is_checked(second) else ("nvjitlink", found)
    # ptxas takes five times as long, so a newer one is asked only to overrule a rejection.
    if errors(found) and is_checked(newer := _by_newer_ptxas(text)) and not errors(newer):
        return "ptxas", newer
    return "nvjitlink", found


def _by_ptxas(text: str) -> list[Diagnostic]:
    return jit.check("ptxas", jit.newest_first(ptxas.installed()), text)


def _by_newer_ptxas(text: str) -> list[Diagnostic]:
    """Check ``text`` with a ptxas that is newer than nvJitLink and has the file's architecture.

    A ptxas without it would assemble for a later architecture, which has other resource limits.
    """
    release, architecture = nvjitlink.installed().copies[0].release, jit.architectures(text)[0]
    newer = [
        each
        for each in jit.newest_first(ptxas.installed()).copies
        if each.release > release and jit.has_architecture(each, architecture)
    ]
    return jit.check("ptxas", jit.Installed(newer), text)
