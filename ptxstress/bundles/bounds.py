"""The range of each number in ``bundle.json``, as constraints that msgspec checks.

They stand apart from the model, which workers and users' own interpreters import without msgspec.
"""

from typing import Annotated

from msgspec import Meta, Struct

from ptxstress.model.schedule import MOST_UNDER_WAY, NEW_THREAD, USED_THREADS
from ptxstress.model.settings import MAX_PROCESSES, MAX_THREADS

_MOST, _LONGEST_BATCH = 10**12, 10**7
_Count = Annotated[int, Meta(ge=0, le=_MOST)]
_Positive = Annotated[int, Meta(ge=1, le=_MOST)]
_Length = Annotated[int, Meta(ge=0, le=_LONGEST_BATCH)]
_Batch = Annotated[int, Meta(ge=1, le=_LONGEST_BATCH)]
_Address = Annotated[int, Meta(ge=0, le=2**47)]
_Place = tuple[str, Annotated[int, Meta(ge=0, le=2**63 - 1)]]
_Thread = Annotated[int, Meta(ge=NEW_THREAD, le=max(USED_THREADS))]
_Word = tuple[_Place, Annotated[int, Meta(ge=1, le=8)]]
_Skip = tuple[Annotated[list[_Word], Meta(min_length=1)], _Address, _Count]
_Compile = tuple[_Length, _Thread, _Count, _Skip | None]


class _Rate(Struct):
    failures: _Count
    compiles: _Count


class _Step(Struct):
    stall: _Count


class _Trial(Struct):
    deck: list[list[_Step]]
    count: _Positive
    threads: Annotated[int, Meta(ge=1, le=MAX_THREADS)]
    processes: Annotated[int, Meta(ge=1, le=MAX_PROCESSES)]
    batch: _Batch | None
    respawn: _Positive | None


class _Preemption(Struct):
    instruction: _Place | None
    caller: _Place | None
    hit: _Positive
    address: _Address


class _Schedule(Struct):
    first: _Compile
    second: _Compile
    warm_up: list[_Compile]
    preemptions: list[_Preemption]
    rounds: _Length
    times: _Batch
    threads: Annotated[int, Meta(ge=0, le=MAX_THREADS)]
    published: list[tuple[_Address, Annotated[int, Meta(ge=1, le=2**33)], _Count]]
    variable: tuple[_Place, _Positive] | None
    crowd: Annotated[list[_Length], Meta(max_length=MOST_UNDER_WAY - 2)] = []
    seed: _Count = 0


class Bounds(Struct):
    rate: _Rate
    timeout: Annotated[float, Meta(ge=0, le=10**9)] | None
    trial: _Trial | None
    schedule: _Schedule | None
