"""The schedule search over one variable."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

from ptxstress.compilers.registry import abilities
from ptxstress.locate.controls import Breakage, Controls, Unproven, rank
from ptxstress.locate.plan import plan
from ptxstress.locate.records import Attempt, Census, Forced, Site
from ptxstress.locate.session import Session
from ptxstress.locate.variables import Variable
from ptxstress.model.shared_state import StateClass

_EXTRA_TRIES = 8
"""Schedules to spend on finding an invalid output once a lesser failure has proved the race."""
_STALLS = 2


class Hunt:
    """What is known of one variable so far."""

    def __init__(self, session: Session, controls: Controls, variable: Variable) -> None:
        self._session, self._controls, self.variable = session, controls, variable
        self.censuses: dict[int, Census] = {}
        self.proof: Breakage | None = None
        self.strays: list[Breakage] = []
        """Failures of its schedules that are not shown to pass through this variable."""
        self.tried = self.broken = 0
        self.locks: set[int] = set()
        """The words on which a thread was seen to wait."""
        self.doubts: list[str] = []
        self._planned: dict[Attempt, None] = {}
        self._seen: set[Attempt] = set()
        self._covered: set[Attempt] = set()
        self._guarded: set[Attempt] = set()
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
        exposed = not guarded or "kernel" in self.variable.manners
        return "unsynchronised" if exposed else None

    def upcoming(self) -> Iterator[tuple[range, Attempt]]:
        """The schedules that it would try next, unless it has proved a race."""
        if not self.proof:
            yield from ((self.variable.span, a) for a in self._planned if a not in self._seen)

    def search(self, go_on: Callable[[], bool], later: Sequence["Hunt"]) -> None:
        """Try the schedules that the censuses call for, until one proves a race."""
        extra = _EXTRA_TRIES
        for attempt in self._planned:
            if attempt in self._seen:
                continue
            if self._stalls >= _STALLS or not go_on():
                return
            try:
                # This variable's next schedule may prove needless, so other variables go first.
                then = chain.from_iterable(hunt.upcoming() for hunt in (*later, self))
                if broken := self._run(attempt, then=then):
                    self._weigh(broken)
            except Unproven as doubt:
                self._covered.discard(attempt)
                self.doubts.append(str(doubt))
            if self.proof:
                extra -= 1
                if not extra or self.proof.observation.outcome in ("invalid", "hung"):
                    return

    def search_for(self, kind: str, likeliest: int) -> None:
        """Stop at the first failure of that kind that needs the switch, whatever its cause."""
        for attempt in sorted(self._planned, key=lambda attempt: attempt.access != likeliest):
            try:
                if attempt not in self._seen and (broken := self._run(attempt, kind)):
                    self._controls.confirm(broken)
                    self.proof, self.broken = broken, 1
                    return
            except Unproven:
                if self._stalls >= _STALLS:
                    return

    def replan(self) -> None:
        self._planned |= dict.fromkeys(plan(self.variable, self.censuses))

    def _run(
        self, attempt: Attempt, kind: str | None = None, then: Iterable[tuple[range, Attempt]] = ()
    ) -> Breakage | None:
        self._seen.add(attempt)
        self.tried += 1
        forced, failures = self._session.force(self.variable.span, attempt, then=then)
        failures = self._controls.significant([f for f in failures if kind in (None, f.kind)])
        self._account(attempt, forced, bool(failures))
        if not failures:
            return None
        self._session.hurried |= any(failure.outcome == "hung" for failure in failures)
        return Breakage(self.variable.span, attempt, forced, min(failures, key=rank))

    def _weigh(self, broken: Breakage) -> None:
        if self.proof and rank(broken.observation) >= rank(self.proof.observation):
            self.broken += 1
        elif self._controls.implicates(broken):
            self._controls.confirm(broken)
            self.proof, self.broken = broken, self.broken + 1
        else:
            self.strays.append(broken)

    def _account(self, attempt: Attempt, forced: Forced, failed: bool) -> None:
        if not forced.parked:
            raise Unproven("a compile does not make the same accesses each time")
        if forced.stalled and not failed:
            self._stalls += 1
            raise Unproven("the second thread stood still, but was not seen to wait for a lock")
        # To a user's function the GIL is a real lock. A C program that calls LLVM has none.
        if (
            forced.held_gil
            and not failed
            and not abilities(self._session.runner.toolchain).is_python
        ):
            raise Unproven("a global is touched in a call that holds Python's own lock")
        if forced.lock:
            self.locks.add(forced.lock)
        # B could not have got further at any access of the same locked region.
        region = range(attempt.access, forced.guarded_to + 1)
        same = {attempt._replace(access=access) for access in region}
        self._guarded |= same
        self._seen |= same
        self._covered |= same | {attempt}
