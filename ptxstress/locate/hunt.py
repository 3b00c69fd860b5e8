"""The schedule search over one variable."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ptxstress.locate.controls import Controls, Unproven, rank
from ptxstress.locate.plan import Attempt, plan
from ptxstress.locate.records import Census, Forced, Site
from ptxstress.locate.session import Session
from ptxstress.locate.variables import Variable
from ptxstress.model.shared_state import StateClass
from ptxstress.trials.judge import Observation

_EXTRA_TRIES = 8
"""Schedules to spend on finding an invalid output once a lesser failure has proved the race."""
_STALLS = 2


@dataclass(frozen=True)
class Proof:
    """A schedule that broke an output."""

    attempt: Attempt
    forced: Forced
    observation: Observation


class Hunt:
    """What is known of one variable so far."""

    def __init__(self, session: Session, controls: Controls, variable: Variable) -> None:
        self._session, self._controls, self.variable = session, controls, variable
        self.censuses: dict[int, Census] = {}
        self.proof: Proof | None = None
        self.tried = self.broken = 0
        self.locks: set[int] = set()
        """The words on which a thread was seen to wait."""
        self.doubts: list[str] = []
        self._planned: dict[Attempt, None] = {}
        self._covered: set[Attempt] = set()
        self._guarded: set[Attempt] = set()
        self._seen: set[Attempt] = set()
        self._stalls = 0

    @property
    def covered(self) -> int:
        return len(self._covered & self._planned.keys())

    @property
    def total(self) -> int:
        """A proved race calls for no more schedules."""
        return self.covered if self.proof else len(self._planned)

    @property
    def sites(self) -> set[Site]:
        points = (point for census in self.censuses.values() for point in census.points)
        return {*self.variable.sites, *(point.site for point in points)}

    @property
    def class_(self) -> StateClass | None:
        """None while too little was tried to say."""
        if self.proof:
            return "racy"
        guarded = self._covered <= self._guarded
        if guarded and self._planned and self.covered == self.total:
            return "guarded"
        if self.variable.manners <= {"atomic", "blind"}:
            return "atomic"
        return "unsynchronised" if not guarded or self._stalls else None

    def replan(self) -> None:
        self._planned |= dict.fromkeys(plan(self.variable, self.censuses))

    def pending(self) -> list[Attempt]:
        return [attempt for attempt in self._planned if attempt not in self._seen]

    def search(
        self, attempts: Iterable[Attempt], go_on: Callable[[], bool], kind: str | None = None
    ) -> None:
        """Try schedules until one proves a race (with a failure of ``kind``, if one is given)."""
        extra = _EXTRA_TRIES
        for attempt in attempts:
            if attempt in self._seen:
                continue
            if self._stalls >= _STALLS or not go_on():
                return
            self._try(attempt, kind)
            if self.proof:
                extra -= 1
                if kind or not extra or self.proof.observation.outcome in ("invalid", "hung"):
                    return

    def _try(self, attempt: Attempt, kind: str | None) -> None:
        def run() -> tuple[Forced, list[Observation]]:
            forced, failures = self._session.force(self.variable.span, *attempt)
            return forced, [failure for failure in failures if kind in (None, failure.kind)]

        self._seen.add(attempt)
        self.tried += 1
        forced, failures = run()
        if self.proof and all(rank(f) >= rank(self.proof.observation) for f in failures):
            self.broken += bool(failures)
            self._covered.add(attempt)
            return
        try:
            pair = attempt.first, attempt.second
            failure = self._controls.blame(pair, failures, lambda: run()[1])
            self._account(attempt, forced, proved=failure is not None)
        except Unproven as doubt:
            self.doubts.append(str(doubt))
            return
        if failure:
            self.broken += 1
            self.proof = Proof(attempt, forced, failure)

    def _account(self, attempt: Attempt, forced: Forced, proved: bool) -> None:
        if not forced.parked:
            raise Unproven("a compile does not make the same accesses each time")
        if forced.stalled and not proved:
            self._stalls += 1
            raise Unproven("the second thread stood still, but was not seen to wait for a lock")
        # To a user's function the GIL is a real lock. A C program that calls LLVM has none.
        if forced.held_gil and not proved and self._session.bench.toolchain.kind != "function":
            raise Unproven("a global is touched in a call that holds Python's own lock")
        if forced.lock:
            self.locks.add(forced.lock)
        # B could not have got further at any access of the same locked region.
        region = range(attempt.access, forced.guarded_to + 1)
        same = {attempt._replace(access=access) for access in region}
        self._guarded |= same
        self._seen |= same
        self._covered |= same | {attempt}
