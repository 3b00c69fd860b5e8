"""Picks the accesses of a failed schedule that its report shows, in the "forced" table."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from ptxstress.model import shared_state
from ptxstress.sensors.accesses import ABSENT, ATOMIC, EMPTY, READ, Access, Kind
from ptxstress.sensors.native.names import Names

_ROWS_A_TURN, _TURNS = 2, 4
_NOT_SHOWN = (Kind.PREEMPTED, Kind.RELEASE, Kind.ONCE_PASSED)
_ACTIONS = {
    Kind.READ: "reads",
    Kind.ACQUIRE: "locks",
    Kind.SHARE: "read-locks",
    Kind.ONCE_BEGIN: "sets up",
    Kind.TRY_FAILED: "fails to lock",
    Kind.WAIT: "waits",
    Kind.BLOCKED: "waits",
    Kind.SIGNAL: "signals",
    Kind.POINT: "runs",
}


def rows(
    names: Names, run: Sequence[Access], symbols: Mapping[Hashable, str]
) -> tuple[shared_state.Access, ...]:
    """A few accesses for each turn. ``symbols`` has the name of each state at fault. If there are
    several names, each row says which it is about."""
    ours, has_several = _relevant(names, run, symbols), len(set(symbols.values())) > 1
    turns = [list(turn) for _, turn in groupby(ours, lambda access: access.job)][:_TURNS]
    words: defaultdict[str | None, set[int]] = defaultdict(set)
    for access in ours:
        words[symbols.get(access.state)].add(access.location)
    found: list[shared_state.Access] = []
    for number, turn in enumerate(turns):
        is_on_files = bool(turn[0].site.operation)
        if number == len(turns) - 1 and number > 1:  # show only the access on resuming
            turn = turn[:1]
        elif number and any(each.changes for each in turn) and not (is_on_files or has_several):
            turn = [access for access in turn if access.kind != READ]
        made: dict[shared_state.Access, shared_state.Access] = {}
        for access in turn:
            symbol = symbols.get(access.state)
            like = shared_state.Access(
                "A" if access.job == 1 else "B",
                _action(access),
                names.frame(access.site).function,
                location=names.line(access.site),
                symbol=symbol if has_several else None,
            )
            has_value = len(words[symbol]) == 1 and access.kind <= ATOMIC
            times = 1 + (made.pop(like).times if like in made else 0)
            made[like] = replace(
                like, value=names.value(access) if has_value else None, times=times
            )
        found += [*made.values()][-_ROWS_A_TURN * (1 + is_on_files + 2 * has_several) :]
    return tuple(found)


def _relevant(names: Names, run: Sequence[Access], states: Mapping[Hashable, str]) -> list[Access]:
    shown = [a for a in run if a.job in (1, 2) and a.kind not in _NOT_SHOWN]
    ours = [a for a in shown if a.state in states]
    if ours and ours[0].kind is Kind.POINT:  # leave out the code that starts and ends a thread
        marker = next((a for a in run if a.kind is Kind.PREEMPTED), ours[-1])
        file = names.frame(marker.site).library
        ours = [a for a in ours if names.frame(a.site).library == file]
    if len({access.job for access in ours}) == 1:
        # The other compile failed before it got there, say because a folder was gone. So also show
        # what the same system calls have changed.
        calls = {(a.job, a.point, a.hit) for a in ours if a.site.operation}
        changed = {a.state for a in shown if a.changes and (a.job, a.point, a.hit) in calls}
        ours = [a for a in shown if a.state in states or a.state in changed]
    # In Python, an access that only counts duplicates a write that is already listed.
    ours = [a for a in ours if a.site.operation or not (a.point and a.only_counts)]
    telling = [a for a in ours if a.site.operation not in ("looks at", "opens") or _is_telling(a)]
    return telling if {a.job for a in telling} == {a.job for a in ours} else ours


def _is_telling(access: Access) -> bool:
    return access.changes or access.before in (ABSENT, EMPTY)


def _action(access: Access) -> str:
    operation = access.site.operation
    if not operation or access.kind > ATOMIC:
        return _ACTIONS.get(access.kind, "writes")
    if access.kind == READ and access.before in (ABSENT, EMPTY):
        return "finds it empty" if access.before else "finds it missing"
    return f"{operation} it"
