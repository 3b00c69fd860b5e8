"""PTX for the tests of the reader, the diff and the static validators."""

from pathlib import Path

import llvmlite.binding as llvm

from ptxstress.validators import nvjitlink

SAMPLES = Path(__file__).parents[1] / "samples"
HEADER = ".version 8.0\n.target sm_70\n.address_size 64\n"
REGISTERS = ".reg .b16 %h<3>; .reg .b32 %r<9>; .reg .b64 %rd<9>; .reg .f32 %f<3>; .reg .pred %p<3>;"

PRODUCERS = {path.stem: path.read_text() for path in sorted(SAMPLES.glob("producers/*.ptx"))}
LLVM = {path.stem: path.read_text() for path in sorted(SAMPLES.glob("llvm*.ptx"))}
SERIAL, RACED, RENUMBERED = LLVM["llvm9-serial"], LLVM["llvm9-raced"], LLVM["llvm9-renumbered"]
VALID = PRODUCERS | {name: text for name, text in LLVM.items() if text != RACED}


def kernel(body, before="", after="", directives=""):
    """A module with ``before`` on line 4, and ``body`` from line 7 in a kernel ``k``."""
    head = f".visible .entry k(.param .u64 out, .param .u32 n) {directives}"
    return f"{HEADER}{before}\n{head}\n{{ {REGISTERS}\n{body}\nret;\n}}\n{after}\n"


def indirect_call(defined, used=None):
    """One call as LLVM lays it out, which declares one prototype and names the same or another."""
    return (
        f"\t{{ // callseq {defined}, 0\n"
        "\t.param .b32 param0;\n"
        "\tst.param.b32 \t[param0+0], %r1;\n"
        f"\tprototype_{defined} : .callprototype ()_ (.param .b32 _);\n"
        f"\tcall \n\t%rd1, \n\t(\n\tparam0\n\t)\n"
        f"\t, prototype_{defined if used is None else used};\n"
        f"\t}} // callseq {defined}\n"
    )


def function(name, body):
    """A device function as LLVM lays it out."""
    return f".visible .func {name}()\n{{\n\t{REGISTERS}\n{body}\tret;\n}}\n"


def compiled(data):
    """The PTX that the installed llvmlite makes of bitcode, or of IR given as a string."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    target = llvm.Target.from_triple("nvptx64-nvidia-cuda")
    parse = llvm.parse_bitcode if isinstance(data, bytes) else llvm.parse_assembly
    with llvm.create_context() as context, parse(data, context) as module:
        return target.create_target_machine("sm_70", "+ptx70").emit_assembly(module)


def jit_errors(text):
    """The errors that nvJitLink finds. It must be able to judge the text."""
    diagnostics = nvjitlink.check(text.replace(".version 9.0", ".version 8.8"))
    assert not [each for each in diagnostics if each.kind == "not-checked"], diagnostics
    return [each for each in diagnostics if each.severity == "error"]
