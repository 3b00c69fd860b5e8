"""Fuzz the PTX reader, the static validators and the diff with atheris.

    python -m tests.fuzz.fuzz_ptx FOLDER -max_total_time=300 -timeout=10

FOLDER keeps the fuzzer's inputs between runs. An input that fails is written to
tests/fuzz/cases/, where the test suite finds it.
"""

import random
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["ptxstress"]):
    import ptxstress.ptx.divergence  # noqa: F401 - stores imports it too late to be instrumented
    from tests.fuzz.target import exercise, texts

from tests.support.ptx_samples import HEADER, VALID, function, indirect_call

TOKENS = (
    b'{ } ( ) [ ] < > , ; : = @ ! " // /* */ \n \r\n \0 _ 0 1 %r1 %rd1 %tid.x L1 L1: param0'
    b" prototype_1 __unnamed_1 call bra brx.idx ret st.global.u32 .reg .param .b32 .align .func"
    b" .entry .extern .global .alias .section .loc .pragma .callprototype .branchtargets"
    b" .calltargets .maxntid .version .target .address_size"
).split(b" ")


def mutate(data, max_size, seed):
    """Edit tokens and lines as well as bytes, and copy one text of the pair over the other."""
    chance = random.Random(seed)
    old, separator, new = data.partition(b"\f")
    lines = new.split(b"\n")
    at, to = chance.randrange(len(new) + 1), chance.randrange(len(lines))
    match chance.randrange(6):
        case 0:
            new = new[:at] + chance.choice(TOKENS) + new[at + chance.randrange(3) :]
        case 1:
            lines.insert(to, lines.pop(chance.randrange(len(lines))))
            new = b"\n".join(lines)
        case 2:
            lines[to : to + chance.randrange(9)] = chance.choices(lines, k=chance.randrange(2))
            new = b"\n".join(lines)
        case 3:
            old = new
        case _:
            new = atheris.Mutate(new, max_size)
    return (old + separator + new)[:max_size]


def main():
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    for name, text in VALID.items():
        if len(text) < 5000:
            (folder / name).write_text(f"{text}\f{text}")
    small = HEADER + ".global .u32 __unnamed_1;\n" + function("f", "L1:\n" + indirect_call(1))
    (folder / "small").write_text(f"{small}\f{small}")
    cases = Path(__file__).parent / "cases"
    arguments = [*sys.argv, f"-artifact_prefix={cases}/"]
    atheris.Setup(arguments, lambda data: exercise(*texts(data)), custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
