"""The further runs that a failed schedule calls for: its repeats, its controls and its cures."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace

from ptxstress.compilers.registry import abilities
from ptxstress.judgement.statistics import FAILING_REPEATS
from ptxstress.judgement.weighing import weigh
from ptxstress.model.faults import Fault, Runs
from ptxstress.model.settings import LockScope
from ptxstress.tracing.records import Forced, Switch, Variation
from ptxstress.tracing.session import Failures, Session
from ptxstress.trials.classifier import Observation

_PREFERENCE = ("invalid", "different", "rejected", "crashed", "hung")
_MOST_REPEATS = 4 * FAILING_REPEATS
"""A schedule is exact, so it fails every time unless it corrupts memory. This still finds one that
fails in half of its runs, 99 times in 100."""
_CURE_RUNS = 2

log = logging.getLogger(__name__)


class Unproven(Exception):
    """The schedule shows neither a race nor its absence. The message is the reason."""


@dataclass(frozen=True)
class Breakage:
    """A schedule, and the most telling of its failures."""

    switch: Switch
    """With its access counted among all of A's."""
    forced: Forced
    observation: Observation


def rank(failure: Observation) -> int:
    """Lower for a failure that makes better evidence."""
    return _PREFERENCE.index(failure.outcome)


class FollowUp:
    """Serves the session in one state. Unless it ``asks_alone`` whether a module varies by itself,
    which takes new workers, only the pair in sequence can excuse a ``different`` output."""

    def __init__(self, session: Session, asks_alone: bool = True) -> None:
        self._session, self._runner, self._asks_alone = session, session.runner, asks_alone
        self._in_sequence: dict[frozenset[int], list[list[Fault]]] = {}

    def significant(self, failures: Iterable[Observation]) -> Failures:
        """The failures, less the ``different`` outputs of modules that vary by themselves."""
        return [
            seen
            for seen in failures
            if not (self._asks_alone and seen.outcome == "different")
            or not self._runner.varies_alone(seen.module)
        ]

    def require_a_switch(self, broken: Breakage) -> None:
        """Raise Unproven if the first controls fail alike: the search for a cause can then hang."""
        pair = broken.switch.first, broken.switch.second
        if not (control := self._in_sequence.setdefault(frozenset(pair), [])):
            control += map(self._faults, self._session.sequence([pair, pair[::-1]]))
        if any(broken.observation.fault in faults for faults in control):
            raise Unproven(self.fails_unswitched(broken.observation))

    def passes_through(self, broken: Breakage, spans: tuple[range, ...], is_first: bool) -> bool:
        """Whether the failure passes through the variable, or the object, at ``spans``.

        A switch at a harmless variable also breaks an output if it falls inside another's race.
        The variable is at fault if private copies of it cure the failure, or if parking just
        before the access does, since the two schedules then differ by that access alone. The race
        that ``is_first`` settles the verdict; for a later one, copies that hang are not awaited.
        """
        variations = [Variation(private=spans)]
        is_at_it = any(broken.switch.watched.start in span for span in spans)
        if is_first and is_at_it and not broken.forced.lock:
            variations.append(Variation(early=True))  # else the switch was at an unlock
        return any(
            forced.parked_at
            and not (variation.early and (forced.lock or forced.stalled))
            and not self.significant(failures)
            for variation, (forced, failures) in zip(
                variations,
                self._session.force([(broken.switch, v) for v in variations], hurries=not is_first),
                strict=True,
            )
        )

    def is_real(self, broken: Breakage) -> bool:
        """Whether the switch causes the failure. False for a stray, which never came back.

        Raises Unproven where the runs show neither.
        """
        switch, suspect = broken.switch, broken.observation
        pair = switch.first, switch.second
        control = self._in_sequence.setdefault(frozenset(pair), [])
        repeats: list[list[Fault]] = []
        while True:
            can_repeat = len(repeats) < (_MOST_REPEATS if any(repeats) else FAILING_REPEATS)
            runs = Runs.of(repeats), Runs.of(control)
            weighing = weigh({suspect.fault}, *runs, can_repeat=can_repeat)
            if weighing.answer == "needs-repeats":
                again = self._session.force([(switch, Variation())] * self._session.lanes)
                repeats += [self._faults(failures) for _, failures in again]
            elif weighing.answer == "needs-controls":
                orders = [pair[:: (-1) ** (len(control) + n)] for n in range(weighing.more)]
                control += map(self._faults, self._session.sequence(orders))
            else:
                break
        log.info("%s in %s: %s, by %s", suspect.kind, switch, weighing.answer, runs)
        if weighing.answer == "in-control":
            raise Unproven(self.fails_unswitched(suspect))
        if weighing.answer == "too-rare" and any(repeats):
            raise Unproven(f"{self._path(suspect)} fails in one schedule, but too seldom to tell")
        return weighing.answer == "real"

    def explained(self, broken: Breakage) -> Breakage:
        """With A's stack, any backtraces, and B's reads where it wrote nothing."""
        run, seen = (broken.switch, Variation(explains=True)), broken.observation
        [(forced, failures)] = self._session.force([run], unwinds=True)
        seen = next((again for again in failures if again.fault == seen.fault), seen)
        shows_both = any(event.thread for event in broken.forced.events)
        events = broken.forced.events if shows_both else forced.events
        return Breakage(
            broken.switch, replace(broken.forced, events=events, stack=forced.stack), seen
        )

    def least_cure(self, switch: Switch, is_first_compile: bool) -> LockScope | None:
        """The first of the cures under which the schedule is forced again and passes."""
        if is_first_compile:
            with self._session.after([switch.first]):
                if self._passes(switch, Variation()):
                    return "first-use"
        has_stages = abilities(self._runner.toolchain).has_stages
        if has_stages and self._passes(switch, Variation(lock="emit")):
            return "emit"
        return "compile" if self._passes(switch, Variation(lock="compile")) else None

    def _passes(self, switch: Switch, variation: Variation) -> bool:
        runs = self._session.force([(switch, variation)] * _CURE_RUNS)
        return not any(self.significant(failures) for _, failures in runs)

    def _faults(self, failures: Failures) -> list[Fault]:
        return [seen.fault for seen in self.significant(failures)]

    def fails_unswitched(self, failure: Observation) -> str:
        return f"{self._path(failure)} fails ({failure.kind}) even with no thread switch"

    def _path(self, failure: Observation) -> str:
        return self._runner.subjects[failure.module].module.path
