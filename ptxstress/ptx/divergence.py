"""Which values and instructions of a kernel are the same for all threads of a block.

Each answer is True only when it is certain. An instruction that is not listed here may do anything.
"""

import networkx as nx

from ptxstress.ptx.flow import Flow, downstream, inputs
from ptxstress.ptx.instructions import Body, Name, Operand, PtxInstruction
from ptxstress.ptx.lexical import integer

SYNCHRONISING = frozenset({"volatile", "relaxed", "acquire", "release", "mmio", "async"})
"""The modifiers of a load or store that is meant to be shared between threads."""

_THREAD_INDEX = frozenset({"%tid", "%laneid"})
_PER_BLOCK = frozenset(
    {"%ctaid", "%nctaid", "%ntid", "%gridid", "%clusterid", "%nclusterid", "%dynamic_smem_size"}
)
_PURE = frozenset(
    """abs add and bfe bfi bra brev brx clz cnot copysign cos cvt cvta div ex2 exit fma ld ldu lg2
    mad mad24 max min mov mul mul24 neg not or popc prmt rcp rem ret rsqrt sad selp set setp shf shl
    shr sin slct sqrt st sub tanh trap xor""".split()  # noqa: SIM905
)
_NARROWING = frozenset({"bfe", "clz", "cnot", "max", "min", "set", "setp", "shr"})
_FLOATS = frozenset({"f32", "f64"})


class Divergence:
    """The analysis of one kernel. Instructions are named by their index in its body."""

    def __init__(self, body: Body) -> None:
        self._flow = flow = Flow(body)
        data, opaque = flow.data_graph()
        control = flow.control_graph()
        code = list(enumerate(body.instructions))

        indexed = {i for i, each in code if _reads(each, _THREAD_INDEX)}
        opaque |= {i for i, each in code if _is_opaque(each)}
        self._may_vary = downstream(nx.compose(data, control), indexed | opaque)

        indexed = downstream(data, indexed)
        opaque |= {i for i in indexed if _narrows(body.instructions[i])}
        self._varies = indexed - downstream(data, opaque)

        # A branch on the block's size may restrict code to launches with a single thread.
        sized = downstream(data, (i for i, each in code if _reads(each, frozenset({"%ntid"}))))
        self._selective = self._may_vary | sized
        deciders = [i for i, each in code if i in self._selective and _decides(each)]
        # A branch on what other threads wrote may be a lock, and any callee may take one.
        waits = downstream(data, (i for i, each in code if _synchronises(each)))
        locks = [i for i, each in code if each.opcode == "call" or (i in waits and _decides(each))]
        self._guarded = downstream(control, deciders) | flow.after(locks)
        self._reachable = flow.after([0] if code else [])

    def runs_in_every_thread(self, instruction: PtxInstruction, index: int) -> bool:
        """Whether all threads of a block run the instruction if one does, with no possible lock."""
        if index in self._guarded or index not in self._reachable:
            return False
        guard = instruction.guard
        return guard is None or self._avoids(guard, index, self._selective)

    def is_uniform(self, operand: Operand, index: int) -> bool:
        """Whether all threads see the same value."""
        return all(self._avoids(name, index, self._may_vary) for name in operand.names)

    def follows_thread_index(self, operand: Operand, index: int) -> bool:
        """Whether the value is computed from the thread index, so that threads differ in it."""
        return any(
            name.text in _THREAD_INDEX
            or not self._varies.isdisjoint(self._flow.definitions(name, index) or ())
            for name in operand.names
        )

    def _avoids(self, name: Name, index: int, instructions: set[int]) -> bool:
        if name.space != "reg":
            return _is_shared_by_block(name)
        definitions = self._flow.definitions(name, index)
        return definitions is not None and instructions.isdisjoint(definitions)


def _reads(instruction: PtxInstruction, special: frozenset[str]) -> bool:
    return any(name.text in special for name in inputs(instruction))


def _is_shared_by_block(name: Name) -> bool:
    """Whether a name that is not a declared register has one value for all threads of a block."""
    if name.space is None:
        return name.text in _PER_BLOCK or not name.text.startswith("%")
    return name.space in ("shared", "global", "const")


def _is_opaque(instruction: PtxInstruction) -> bool:
    """Whether the result may differ between threads in a way that this analysis cannot track."""
    return (
        instruction.opcode not in _PURE
        or "local" in instruction.modifiers
        or _synchronises(instruction)
        or not all(
            name.space == "reg" or name.text in _THREAD_INDEX or _is_shared_by_block(name)
            for name in inputs(instruction)
        )
    )


def _synchronises(instruction: PtxInstruction) -> bool:
    if instruction.opcode == "ld":
        return not SYNCHRONISING.isdisjoint(instruction.modifiers)
    return instruction.opcode in ("atom", "mbarrier")


def _decides(instruction: PtxInstruction) -> bool:
    return instruction.opcode in ("bra", "brx", "ret", "exit", "trap")


def _narrows(instruction: PtxInstruction) -> bool:
    """Whether the result may be uniform though an input varies: ``tid / 32``, ``tid - tid``."""
    opcode = instruction.opcode
    sources = [operand.text for operand in instruction.operands[1:]]
    constants = [value for value in map(integer, sources) if value is not None]
    if opcode == "and":
        return not any(value & 1 for value in constants)
    if opcode == "or":
        return any(value & 1 for value in constants)
    if opcode == "rem":
        return not any(value > 1 for value in constants)
    if opcode in ("mul", "mad"):
        return "hi" in instruction.modifiers or "0" in sources[:2]
    if opcode in ("sub", "xor"):
        return len(set(sources)) == 1
    return opcode in _NARROWING or (opcode == "div" and _FLOATS.isdisjoint(instruction.modifiers))
