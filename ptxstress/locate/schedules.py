"""The schedule search over the variables of one phase."""

import logging
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence

from ptxstress.compilers.registry import abilities
from ptxstress.locate import plan, published
from ptxstress.locate.addressing import schedule_of
from ptxstress.locate.controls import Breakage, FollowUp, Unproven, rank
from ptxstress.locate.ledger import Entry, Ledger, Phase, Proof
from ptxstress.locate.plan import Planned
from ptxstress.locate.selection import is_small
from ptxstress.tracing.records import Claim, Forced, Site, Switch, Trace, Untraceable, Variation
from ptxstress.tracing.session import Failures, Session

_EXTRA_TRIES = 8
"""Schedules to spend on finding an invalid output once a lesser failure has proved the race."""
_STALLS = 2
_MOST_IN_A_KNOWN_RACE = 20
"""Schedules of one phase that may fail only because they switch inside a proved race. LLVM's own
guarded state calls for about 15; where there are more, the rest would show nothing either."""
_CLAIMS_TRIED = 3
_STOPS_A_SCHEDULE = 500
"""So many stops cost about as much as the rest of a schedule."""
_LONGEST_BATCH = 4
"""For each lane. Batches grow while nothing fails, since a race makes the rest needless."""

log = logging.getLogger(__name__)


class Locks:
    """The words that keep a second thread out. The C library's are taken on trust."""

    def __init__(self) -> None:
        self.words: set[int] = set()
        self.once: set[int] = set()
        self.claims: dict[int, Claim] = {}
        self._keeps_out: dict[int, bool] = {}

    def learn(self, session: Session, ledger: Ledger, traces: Mapping[int, Trace]) -> None:
        """Try each claiming instruction: park A just after it, and see whether B waits there."""
        claims: defaultdict[int, list[tuple[int, Claim]]] = defaultdict(list)
        for module, trace in traces.items():
            self.words.update(lock for lock, _ in trace.locks)
            for claim in trace.claims:
                claims[claim.after].append((module, claim))
        for after, made in claims.items():
            if session.names.runner(after) in session.layout.runtime:
                self._keeps_out[after] = True
            for module, claim in sorted(made, key=lambda one: one[1].is_nested)[:_CLAIMS_TRIED]:
                if after not in self._keeps_out:
                    self._try(session, ledger, module, claim)
            if self._keeps_out.get(after):
                self.claims.update((claim.span.start, claim) for _, claim in made)
        self.words |= self.claims.keys()
        self.once = {word for word, claim in self.claims.items() if claim.is_once}

    def _try(self, session: Session, ledger: Ledger, module: int, claim: Claim) -> None:
        switch = Switch(claim.span, 1, module, module, (claim.after,))
        [(forced, _)] = session.force([(switch, Variation())])
        log.info("after the claim of %#x, B waited on %#x", claim.span.start, forced.lock or 0)
        word = claim.span.start - claim.span.start % 4
        if forced.lock is not None and forced.lock - forced.lock % 4 == word:
            self._keeps_out[claim.after] = True
            ledger.covered.add(switch)
        elif forced.lock is None:  # else B waited elsewhere, and another claim may tell
            self._keeps_out[claim.after] = False


class ScheduleSearch:
    """Runs in the state in which ``traces`` were made, and writes what it finds to the ledger."""

    def __init__(
        self,
        session: Session,
        ledger: Ledger,
        locks: Locks,
        phase: Phase,
        entries: Sequence[Entry],
        traces: Mapping[int, Trace],
    ) -> None:
        self._session, self._ledger, self._locks, self._phase = session, ledger, locks, phase
        self._entries, self._traces = list(entries), traces
        self._follow_up = FollowUp(session)
        self._seen: set[Hashable] = set(ledger.covered)
        self._strays: list[tuple[Entry, Breakage]] = []
        self._stalls: defaultdict[Entry, int] = defaultdict(int)
        self._extra_tries: defaultdict[Entry, int] = defaultdict(int)

    def run(self, modules: Sequence[int], readers: Sequence[int] = ()) -> None:
        """Search with ``modules``. ``readers`` are only watched at variables with no lock.

        The small modules go first, and each other alone: a race found early spares the rest.
        """
        subjects = self._session.runner.subjects
        small = [module for module in modules if is_small(subjects[module])]
        for tier in (small, *([module] for module in modules if module not in small)):
            self._search(self._wanted(tier))
        bare = [e for e in self._open() if not e.is_enclosed and "plain" in e.variable.manners]
        self._search({module: bare for module in readers if bare})
        if self._phase != "first-of-process":  # what that publishes, the later phases can see
            self._search_published()
        self._weigh_strays()

    def _open(self) -> list[Entry]:
        return [e for e in self._entries if not e.is_lock and not self._ledger.is_settled(e)]

    def _wanted(self, tier: Sequence[int]) -> dict[int, list[Entry]]:
        """Where each module is to be watched: where it stores in a new way, or may only read."""
        wanted: defaultdict[int, list[Entry]] = defaultdict(list)
        subjects = self._session.runner.subjects
        for entry in self._open():
            stores = entry.variable.stores
            known = {site for module in entry.censuses for site in stores.get(module, ())}
            for module in tier:
                is_cheap = self._phase == "repeat" and is_small(subjects[module])
                if is_cheap or not known.issuperset(stores.get(module, ())):
                    wanted[module].append(entry)
                    known.update(stores.get(module, ()))
        return {module: wanted[module] for module in tier if module in wanted}

    def _search(self, wanted: Mapping[int, Sequence[Entry]]) -> None:
        if not wanted:
            return
        guards = {lock for entries in wanted.values() for e in entries for lock in e.variable.locks}
        claimed = [claim.span for word, claim in self._locks.claims.items() if word in guards]
        spans = {n: tuple(entry.variable.span for entry in its) for n, its in wanted.items()}
        for module, censuses in self._session.census(spans, claimed).items():
            for entry in wanted[module]:
                entry.censuses[module] = censuses[entry.variable.span]
        for entry in self._open():
            self._find_guard(entry)
        self._queue((entry, self._plan(entry)) for entry in self._open())

    def _search_published(self) -> None:
        found = published.fields(self._session, self._open(), self._ledger.surveyed)
        fields = [(entry, planned) for entry, planned in found if planned]
        self._entries += (entry for entry, _ in fields)
        self._ledger.entries += (entry for entry, _ in fields)
        self._queue(fields)

    def _queue(self, plans: Iterable[tuple[Entry, Iterable[Planned]]]) -> None:
        queue: dict[Hashable, tuple[Planned, list[Entry]]] = {}
        for entry, its in plans:
            for planned in its:
                entry.schedules.add(planned.key)
                known, entries = queue.get(planned.key, (planned, []))
                if planned.stops + _STOPS_A_SCHEDULE < known.stops:
                    queue[planned.key] = planned, [entry, *entries]
                else:
                    queue[planned.key] = known, [*entries, entry]
        self._force(sorted(queue.values(), key=lambda item: item[0].order))
        if self._ledger.ends_at_a_race and self._has_proof():
            raise Untraceable("with only large modules it stops at a race; pass --time to go on")

    def _find_guard(self, entry: Entry) -> None:
        """A once-flag encloses a variable that nothing looks at before it is claimed."""
        locks, once = entry.variable.locks & self._locks.words, self._locks.once
        censuses = entry.censuses.values()
        always = locks.intersection(*(c.locks for c in censuses if c.locks is not None))
        writers = (c for n, c in entry.censuses.items() if n in entry.variable.stores)
        first = locks.intersection(once, *(c.first_locks or () for c in writers))
        entry.is_enclosed = bool(first or always)
        entry.guard = min(first or always or locks, default=None)

    def _plan(self, entry: Entry) -> Iterator[Planned]:
        variable, censuses, is_first_use = entry.variable, entry.censuses, self._phase != "repeat"
        if entry.guard is not None and entry.is_enclosed:
            if entry.guard not in self._locks.once:
                yield from plan.between_regions(variable, censuses, entry.guard, is_first_use)
        elif is_first_use:
            known = self._tried_sites(entry)
            yield from plan.at_first_use(variable, censuses, known, entry.is_locked)
        else:
            yield from plan.at_each_access(variable, censuses)

    def _tried_sites(self, entry: Entry) -> Collection[Site]:
        """Those at which an earlier phase has parked on the same bytes."""
        return {
            site
            for other in self._ledger.entries
            if other.phase == "repeat" and other.variable.span == entry.variable.span
            for site in other.sites
        }

    def _force(self, queue: list[tuple[Planned, list[Entry]]]) -> None:
        session, size = self._session, 1
        while queue := [item for item in queue if self._is_wanted(*item)]:
            session.runner.progress("forcing thread switches", *self._ledger.coverage())
            if len(self._strays) > _MOST_IN_A_KNOWN_RACE and self._has_proof():
                reason = "the race that was found breaks the other schedules too"
                self._ledger.doubts.append(Untraceable(reason))
                return
            batch = queue[: size * session.lanes]
            results = session.force([(planned.switch, Variation()) for planned, _ in batch])
            is_quiet = not any(failures or forced.stalled for forced, failures in results)
            size = min(size + 1, _LONGEST_BATCH) if is_quiet else 1
            for (planned, entries), (forced, failures) in zip(batch, results, strict=True):
                if not self._is_wanted(planned, entries):
                    continue  # so that the result does not depend on the number of cores
                self._seen.add(planned.key)
                try:
                    self._take(planned.switch, entries, forced, failures)
                except Unproven as doubt:
                    self._ledger.doubts.append(Untraceable(str(doubt)))
                else:
                    self._ledger.covered.add(planned.key)

    def _has_proof(self) -> bool:
        return any(entry.proof for entry in self._ledger.entries)

    def _is_wanted(self, planned: Planned, entries: list[Entry]) -> bool:
        return planned.key not in self._seen and any(map(self._wants_more, entries))

    def _wants_more(self, entry: Entry) -> bool:
        if entry.proof:  # a crash has its backtrace, and the schedules near it often hang
            is_best = entry.proof.broken.observation.outcome in ("invalid", "crashed", "hung")
            return not is_best and self._extra_tries[entry] < _EXTRA_TRIES
        return self._stalls[entry] < _STALLS and not self._ledger.is_settled(entry)

    def _take(self, switch: Switch, entries: list[Entry], forced: Forced, all_: Failures) -> None:
        failures = self._follow_up.significant(all_)
        log.info("forced %s: %s", switch, ", ".join(seen.kind for seen in failures) or "passed")
        self._ledger.note(failures)
        self._ledger.holds_gil |= forced.held_gil
        for entry in entries:
            entry.tried += 1
            self._extra_tries[entry] += entry.proof is not None
            self._stalls[entry] += forced.stalled and not failures
        self._require_evidence(forced, bool(failures))
        if forced.lock:
            self._ledger.waited_on.add(forced.lock)
        for entry in entries:
            entry.is_exposed |= not forced.kept_out
            entry.kept_out_by = forced.lock or entry.kept_out_by
        if failures:
            self._session.hurried |= any(seen.outcome == "hung" for seen in failures)
            exact = switch._replace(access=forced.parked_at, ends=())
            self._blame(entries, Breakage(exact, forced, min(failures, key=rank)))

    def _require_evidence(self, forced: Forced, failed: bool) -> None:
        if not forced.parked_at:
            raise Unproven("a compile does not make the same accesses each time")
        if forced.stalled and not failed:
            raise Unproven("the second thread stood still, but was not seen to wait for a lock")
        # To a user's function the GIL is a real lock. A C program that calls LLVM has none.
        is_python = abilities(self._session.runner.toolchain).is_python
        if forced.held_gil and not failed and not is_python:
            raise Unproven("shared state is touched in a call that holds Python's own lock")

    def _blame(self, entries: list[Entry], broken: Breakage) -> None:
        for entry in entries:
            if entry.proof and rank(broken.observation) >= rank(entry.proof.broken.observation):
                entry.broken += 1
                return
        self._follow_up.require_a_switch(broken)
        for spans, entry in {self._object_of(entry): entry for entry in entries[::-1]}.items():
            if self._follow_up.passes_through(broken, spans, is_first=not self._has_proof()):
                if self._follow_up.is_real(broken):
                    entry.proof, entry.broken = self._proof(broken), entry.broken + 1
                return
        self._strays.append((entries[0], broken))

    def _object_of(self, entry: Entry) -> tuple[range, ...]:
        """The variable, with all others on the heap that the same global leads to."""
        same = (e for e in self._entries if e is entry or (e.root and e.root == entry.root))
        return tuple(dict.fromkeys(e.variable.span for e in same if not e.is_lock))

    def _weigh_strays(self) -> None:
        """Where no variable is at fault, a schedule that breaks an output still proves a race."""
        for entry, broken in sorted(self._strays, key=lambda stray: rank(stray[1].observation)):
            if self._ledger.stray or self._has_proof():
                return
            try:
                if self._follow_up.is_real(broken):
                    entry.broken = sum(other is entry for other, _ in self._strays)
                    self._ledger.stray = entry, self._proof(broken)
            except Unproven as doubt:
                self._ledger.doubts.append(Untraceable(str(doubt)))

    def _proof(self, broken: Breakage) -> Proof:
        switch = broken.switch
        traces = [self._traces[n] for n in (switch.first, switch.second) if n in self._traces]
        home = next(e.variable.span for e in self._entries if switch.watched[0] in e.variable.span)
        cure = self._follow_up.least_cure(switch, self._phase == "first-of-process")
        log.info("%s is a race, cured by %s", switch, cure)
        schedule = schedule_of(self._session, switch, home, traces)
        return Proof(self._follow_up.explained(broken), schedule, cure)
