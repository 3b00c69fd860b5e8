"""A bundle as a folder of files."""

import hashlib
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath

from ptxstress.bundles import headers, reproducer
from ptxstress.bundles.bundle import Bundle
from ptxstress.bundles.manifest import (
    BASELINE,
    MANIFEST,
    OUTPUT,
    STDERR,
    Failure,
    Manifest,
    ModuleEntry,
    Rate,
    encode,
)
from ptxstress.compilers.registry import abilities, with_defaults
from ptxstress.inputs.text import printable
from ptxstress.inputs.veil import Veil
from ptxstress.model.backtraces import as_text
from ptxstress.model.diagnostics import Hunk
from ptxstress.model.module import Module, is_bitcode
from ptxstress.model.toolchain import Toolchain
from ptxstress.ptx import diff
from ptxstress.trials.classifier import Observation

_HUNKS = 20
_LONGEST_STEM = 60
_CONSTANT = re.compile(r'(\bc"[^"]*")')


def to_files(bundle: Bundle) -> tuple[dict[str, bytes], dict[str, bytes]]:
    """The bundle's files by relative path, with secrets hidden. Also returns the originals of the
    modules and the manifest, if hiding changed them, since a replay needs those."""
    # The defaults are spelt out, since a later release may have others.
    bundle = replace(
        bundle, options=with_defaults(bundle.options, bundle.toolchain, bundle.modules)
    )
    bundle, included = headers.packed(bundle)
    veil = veil_of(bundle.toolchain).with_options(bundle.options.llvm_options)
    modules = tuple(replace(m, data=_veiled(m.data, veil)) for m in bundle.modules)
    shown = veil.over(replace(bundle, modules=modules))
    names = [_file_name(number, module) for number, module in enumerate(shown.modules)]
    files = {name: module.data for name, module in zip(names, modules, strict=True)} | included
    for name, text in _texts(shown, names).items():
        files[name] = veil.over(text).encode(errors="backslashreplace")
    sums = {name: checksum(content) for name, content in files.items()}
    files[MANIFEST] = encode(_manifest(shown, names, sums))
    whole = {name: module.data for name, module in zip(names, bundle.modules, strict=True)}
    whole[MANIFEST] = encode(_manifest(bundle, names, sums))
    return files, {name: content for name, content in whole.items() if content != files[name]}


def veil_of(*toolchains: Toolchain) -> Veil:
    return Veil.of_commands(shlex.split(t.spec) for t in toolchains if abilities(t).is_program)


def _veiled(module: bytes, veil: Veil) -> bytes:
    """Hide secrets in a module, except in bitcode and IR strings, whose lengths are recorded."""
    if is_bitcode(module):
        return module
    pieces = _CONSTANT.split(module.decode(errors="surrogateescape"))
    pieces[::2] = veil.over(tuple(pieces[::2]))
    return "".join(pieces).encode(errors="surrogateescape")


def _texts(bundle: Bundle, module_files: list[str]) -> dict[str, str]:
    texts = _of_failure(bundle.baseline, bundle.observation, bundle.ignore_names)
    if abilities(bundle.toolchain).is_program:
        texts["README.txt"] = _about_a_program(bundle)
    else:
        texts |= reproducer.write(bundle, module_files, list(texts))
    for path, baseline, other in bundle.others:
        its = {
            "module.txt": f"{printable(path)}\n",
            **_of_failure(baseline, other, bundle.ignore_names),
        }
        texts |= {f"also/{other.kind}/{name}": text for name, text in its.items()}
    return texts


def _manifest(bundle: Bundle, module_files: list[str], checksums: dict[str, str]) -> Manifest:
    seen = bundle.observation
    return Manifest(
        bundle.kind,
        bundle.summary,
        Failure(
            seen.outcome, seen.kind, seen.message, seen.diagnostics, seen.in_flight, seen.backtraces
        ),
        Rate(bundle.failures, bundle.compiles),
        bundle.toolchain,
        bundle.options,
        bundle.validators,
        bundle.timeout,
        tuple(
            ModuleEntry(name, m.path, m.probe, m.passes, m.salted, m.is_ir)
            for name, m in zip(module_files, bundle.modules, strict=True)
        ),
        bundle.schedule,
        bundle.trial,
        checksums,
        bundle.ignore_names,
        bundle.folder,
    )


def _of_failure(baseline: str, seen: Observation, ignore_names: tuple[str, ...]) -> dict[str, str]:
    texts = {BASELINE: baseline}
    if seen.output is not None:
        texts[OUTPUT] = seen.output
        texts["output.diff"] = _unified(diff.hunks(baseline, seen.output, _HUNKS, ignore_names))
    if said := "".join(f"{printable(line)}\n" for line in _diagnostics(seen)):
        texts["diagnostics.txt"] = said
    if seen.stderr:
        texts[STDERR] = seen.stderr
    if seen.backtraces:
        texts["backtraces.txt"] = as_text(seen.backtraces)
    return texts


def _about_a_program(bundle: Bundle) -> str:
    """The README of a program's bundle. It needs no reproducer, since the program is one."""
    lines = (
        bundle.summary,
        "",
        f"To see it, run this with {{threads}} as {bundle.stress.threads} and an empty folder "
        f"as {{out}}, in {bundle.folder}:",
        f"    {bundle.toolchain.spec}",
        f"and compare {bundle.modules[0].path} with {BASELINE}. `ptxstress replay` does so.",
    )
    return "".join(f"{printable(line)}\n" for line in lines)


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _file_name(number: int, module: Module) -> str:
    suffix = ".bc" if is_bitcode(module.data) else ".ll"
    if not module.is_ir:
        suffix = "".join(re.findall(r"\.[A-Za-z0-9]{1,10}$", module.path))
    stem = re.sub(r"[^A-Za-z0-9_]+", "-", PurePath(module.path).stem)[:_LONGEST_STEM]
    return f"others/{number:02}-{stem}{suffix}" if number else f"module{suffix}"


def _diagnostics(seen: Observation) -> Iterator[str]:
    if seen.message:
        yield seen.message
    for found in seen.diagnostics:
        place = f"{OUTPUT}:{found.line}" if found.line else OUTPUT
        yield f"{place}: {found.severity}: {found.message} [{found.validator}]"


def _unified(hunks: list[Hunk]) -> str:
    lines = [f"--- {BASELINE}", f"+++ {OUTPUT}"]
    for hunk in hunks:
        old = _span([line.old for line in hunk.lines if line.old])
        new = _span([line.new for line in hunk.lines if line.new])
        lines.append(f"@@ -{old} +{new} @@ {printable(hunk.function or '')}".rstrip())
        lines += [line.tag + line.text for line in hunk.lines]
    return "\n".join(lines) + "\n"


def _span(numbers: list[int]) -> str:
    return f"{numbers[0] if numbers else 0},{len(numbers)}"
