import pytest

from ptxstress.ptx import syntax
from ptxstress.ptx.lexical import LineIndex, code_of, integer
from ptxstress.ptx.reader import MAX_NESTING, read
from tests.support.ptx_samples import HEADER, PRODUCERS, SERIAL, VALID, indirect_call, kernel


def test_every_producer_has_a_sample():
    assert {"nvcc", "nvrtc", "clang", "numba", "triton", "rustc"} <= PRODUCERS.keys()


@pytest.mark.parametrize("name", VALID)
def test_statements_cover_all_code_once(name):
    listing = read(VALID[name])
    assert listing.defect is None
    statements = [each for item in listing.items for each in listing.unfolded(item)]
    joined = "".join(listing.code[start:end] for _, start, _, end in statements)
    assert "".join(joined.split()) == "".join(listing.code.split())


def test_kinds_of_statement():
    body = "L: @%p1 bra.uni L; p: .callprototype _; call %rd1, p; mov.b64 {%r1, %r2}, %rd1;"
    kinds = [each[0] for each in read(kernel(body)).items[-1].statements if each[0] != "variables"]
    assert " ".join(kinds) == "function open label branch list call instruction instruction close"


def test_comments_go_and_offsets_stay():
    text = 'a // b\n"// c" /* d\ne */ f'
    assert code_of(text) == 'a     \n"// c"     \n     f'


def test_instructions_and_directives_of_the_future_are_read():
    text = kernel(".hint 4;\nwarp9.fold.a::b {%r1}, [%rd1], 3;", ".novel 1\n", directives=".fast 2")
    assert read(text).defect is None


def test_a_plain_call_block_is_one_statement():
    kinds = [each[0] for each in read(kernel(indirect_call(3))).items[-1].statements]
    assert kinds.count("sequence") == 1
    assert "call" not in kinds


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("", 1, "this is not PTX"),
        ('target triple = "nvptx64"\n', 1, "this is not PTX"),
        ("\x7fELF\x02\x01\0\0", 1, "this is not PTX"),
        (".version 8.0\n.func f() { ret; }", 1, "Missing .target"),
        (HEADER + ".func f() {\nret;\n", 5, "'{' is never closed"),
        (HEADER + ".func f() {\nret;\n}\n}", 7, "closes nothing"),
        (HEADER + ".func f() {\nmov.u32 a,", 5, "cut short"),
        (HEADER + ".entry k(\n.param .u32 a", 5, "cut short"),
        (HEADER + ".entry k()\n", 4, "has no body"),
        (HEADER + "\n/* open", 5, "comment is never closed"),
        (HEADER + "ret;", 4, "outside any function"),
        (HEADER + ".func f() { \x1b[2J; }", 4, r"near '\x1b[2J;'"),
    ],
)
def test_text_that_cannot_be_read(text, line, words):
    listing = read(text)
    assert listing.defect.kind == "invalid-ptx"
    assert words in listing.defect.message
    assert listing.line(listing.defect.offset) == line


def test_a_file_cut_anywhere_in_a_kernel_is_a_fault():
    for end in range(SERIAL.index(".visible") + 1, SERIAL.rindex("}")):
        assert read(SERIAL[:end]).defect, SERIAL[:end]


@pytest.mark.parametrize(("depth", "fits"), [(MAX_NESTING, True), (MAX_NESTING + 1, False)])
def test_the_limit_on_nesting(depth, fits):
    defect = read(HEADER + ".func f()" + "{" * depth + "ret;" + "}" * depth).defect
    assert defect is None if fits else "nest more than 10,000 deep" in defect.message


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (".param .b32 a;", [("a", 4, 4, None)]),
        (".param.align 0x10 .b8 a[010];", [("a", 8, 16, None)]),
        (".reg .v4 .f32 a, %b<3>;", [("a", 16, 16, None), ("%b", 16, 16, 3)]),
        (".reg .pred p;", [("p", None, None, None)]),
        (".extern .shared .f16x2 a[];", [("a", None, 4, None)]),
        (".global .u16 a[2][3]={{1,2,3},{4,5,6}}, b;", [("a", 12, 2, None), ("b", 2, 2, None)]),
    ],
)
def test_declarations(text, expected):
    found = syntax.variables(text)
    assert [(each.name, each.size, each.alignment, each.count) for each in found] == expected


def test_integers():
    literals = ["10", "0x1F", "017", "0b11", "0", "7U", "09", "x", "", "9" * 5000]
    assert list(map(integer, literals)) == [10, 31, 15, 3, 0, 7, None, None, None, None]


def test_line_numbers():
    text = "ab\n" * 1024
    index = LineIndex(text)
    assert all(index.line(at) == text.count("\n", 0, at) + 1 for at in range(len(text) + 1))
