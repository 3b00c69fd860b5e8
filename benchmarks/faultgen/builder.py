"""Declares the state that an idiom needs, in homes and of kinds that are chosen at random."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import TypeAlias

from benchmarks.faultgen.statements import Block, Cell, Pool, Program

HOMES = {
    "c": ["global", "heap", "lazy", "mapped"],
    "python": ["global", "attribute", "class", "item", "environ"],
    "files": ["file"],
}
LOCKS = {"c": ["mutex", "mutex", "spin", "rwlock"], "python": ["Lock", "RLock"], "files": ["flock"]}


@dataclass(frozen=True)
class Builder:
    """Each method adds something new to the program and gives its name."""

    program: Program
    rng: Random

    def cell(
        self,
        first_value: int = 0,
        *,
        home: str | None = None,
        is_atomic: bool = False,
        holds_address: bool = False,
    ) -> str:
        name = f"cell{len(self.program.cells)}"
        self.program.cells[name] = Cell(home or self.home(), first_value, is_atomic, holds_address)
        return name

    def array(self) -> str:
        """A cell that may be indexed. In Python, only a dict can be."""
        return self.cell(home="item" if self.program.language == "python" else None)

    def home(self) -> str:
        """Any home that threads share."""
        return self.rng.choice(HOMES[self.program.language])

    def lock(self, kind: str | None = None) -> str:
        name = f"lock{len(self.program.locks)}"
        self.program.locks[name] = kind or self.rng.choice(LOCKS[self.program.language])
        return name

    def condition(self) -> str:
        self.program.conditions.append(f"condition{len(self.program.conditions)}")
        return self.program.conditions[-1]

    def pool(self) -> str:
        name = f"pool{len(self.program.pools)}"
        self.program.pools[name] = Pool(self.rng.choice([2, 2, 3, 4]), self.rng.random() < 0.5)
        return name

    def register(self) -> str:
        self.program.registers.append(f"r{len(self.program.registers)}")
        return self.program.registers[-1]

    def registers(self, count: int) -> list[str]:
        return [self.register() for _ in range(count)]


Idiom: TypeAlias = Callable[[Builder], Block]
"""Gives code that is correct with any number of threads."""
