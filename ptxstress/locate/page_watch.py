"""Runs one thread from one access to the next, by protecting pages and stepping over faults."""

import errno
import mmap
import signal
from collections.abc import Iterable

from ptxstress.locate import emulation, instructions, ptrace
from ptxstress.locate.images import pages
from ptxstress.locate.instructions import Instruction
from ptxstress.locate.records import Manner
from ptxstress.locate.tracee import SYSCALL_STOP
from ptxstress.locate.variables import overlap, union
from ptxstress.locate.watch import Touch, Watch

_OPEN = mmap.PROT_READ | mmap.PROT_WRITE
_BREAKPOINT = b"\xcc"
_EQUAL, _BACKWARDS = 1 << 6, 1 << 10  # the zero and direction flags
_ENTERING, _BAD_ADDRESS = ptrace.WORD - errno.ENOSYS, ptrace.WORD - errno.EFAULT


class PageWatch(Watch):
    """Covers any amount of memory, and pays for every access to the same pages.

    Protection holds for the whole process, so no other thread may run meanwhile.
    """

    def _arm(self) -> None:
        self._pages = union(map(pages, self.spans))
        self._closed = mmap.PROT_READ if not self.reads else 0
        self._before_call: list[bytes] | None = None
        self._protect(self._pages, self._closed)
        self.tracee.protected = True

    def _disarm(self) -> None:
        self._protect(self._pages, _OPEN)
        self.tracee.protected = False

    def _protect(self, spans: Iterable[range], protection: int) -> None:
        for span in spans:
            self.tracee.protect(span, protection)

    def _how(self) -> int:
        return ptrace.SYSCALL

    def _on_stop(self, stop: int) -> Touch | None:
        if stop == SYSCALL_STOP:
            return self._on_system_call()
        if stop == signal.SIGSEGV and (address := self._our_fault()):
            return self._step_over(address)
        self._deliver(stop)
        return None

    def _our_fault(self) -> int | None:
        address = ptrace.fault_address(self.thread)
        return address if any(address in span for span in self._pages) else None

    def _decode(self, at: ptrace.Registers) -> Instruction:
        return instructions.decode(self.tracee.read(at.rip, instructions.LONGEST))

    def _step_over(self, address: int) -> Touch | None:
        registers = ptrace.registers(self.thread)
        instruction = self._decode(registers)
        before = b"" if instruction.width else self.tracee.read(address, instructions.WIDEST)
        if instruction.repeated:
            extents = self._repeated_extents(instruction, registers)
            stop = self._run_to(registers.rip + instruction.length)
        else:
            emulated = self._emulate(instruction, address, registers)
            stop = signal.SIGTRAP if emulated else self._step(address)
            extents = [range(address, address + self._width(instruction, address, before))]
        if stop != signal.SIGTRAP:
            self._deliver(stop)
            return None
        touch = self._touch(extents, instruction.manner)
        failed = touch and instruction.conditional and not touch.registers.eflags & _EQUAL
        return None if failed and not self.reads else touch

    def _emulate(self, instruction: Instruction, address: int, at: ptrace.Registers) -> bool:
        """Do the instruction for the thread. False if it is left undone."""
        store = instruction.store
        # An operand that straddles two pages may fault at the start of the second.
        if not store or address % store.width or not address % mmap.PAGESIZE:
            return False
        try:
            old = int.from_bytes(self.tracee.read(address, store.width), "little")
            new = emulation.perform(store, old, at)
            self.tracee.write(address, new.to_bytes(store.width, "little"))
        except OSError:  # a hardened kernel lets nobody write through a page's protection
            return False
        at.rip += instruction.length
        ptrace.set_registers(self.thread, at)
        return True

    def _step(self, address: int) -> int:
        """Execute one instruction, with each page open that it turns out to need."""
        opened: list[range] = []
        fault: int | None = address
        while fault and (page := pages(range(fault, fault + 1))) not in opened:
            opened.append(page)
            self.tracee.protect(page, _OPEN)
            stop = self.tracee.advance(self.thread, ptrace.SINGLESTEP)
            fault = self._our_fault() if stop == signal.SIGSEGV else None
        self._protect(opened, self._closed)
        return stop

    def _run_to(self, address: int) -> int:
        """Execute a whole ``rep``, of which a single step would do one round."""
        original = self.tracee.read(address, 1)
        self.tracee.write(address, _BREAKPOINT)
        self._protect(self._pages, _OPEN)
        if (stop := self.tracee.advance(self.thread, ptrace.CONT)) == signal.SIGTRAP:
            registers = ptrace.registers(self.thread)
            registers.rip = address
            ptrace.set_registers(self.thread, registers)
        self._protect(self._pages, self._closed)
        self.tracee.write(address, original)
        return stop

    def _repeated_extents(self, instruction: Instruction, at: ptrace.Registers) -> list[range]:
        width = instruction.width or 1
        size = at.rcx * width
        shift = width - size if at.eflags & _BACKWARDS else 0
        starts = (at.rdi, at.rsi) if instruction.copies and self.reads else (at.rdi,)
        return [range(start + shift, start + shift + size) for start in starts]

    def _width(self, instruction: Instruction, address: int, before: bytes) -> int:
        if instruction.width or self.reads:
            return instruction.width or instructions.WIDEST
        changed = _changes(address, before, self.tracee.read(address, len(before)))
        return changed[-1].stop - address if changed else 1

    def _on_system_call(self) -> Touch | None:
        """The kernel does not fault on a closed page: it fails the call. Repeat it, pages open."""
        registers = ptrace.registers(self.thread)
        if self._before_call is None and registers.rax == _BAD_ADDRESS:
            self._before_call = self._snapshot()
            self._protect(self._pages, _OPEN)
            registers.rax = registers.orig_rax
            registers.rip -= ptrace.SYSCALL_LENGTH
            ptrace.set_registers(self.thread, registers)
        elif self._before_call is not None and registers.rax != _ENTERING:
            states = zip(self._pages, self._before_call, self._snapshot(), strict=True)
            extents = [part for span, old, new in states for part in _changes(span.start, old, new)]
            self._before_call = None
            self._protect(self._pages, self._closed)
            # Debug registers do not count the kernel's accesses, so neither does a count here.
            return None if self.reads else self._touch(extents, "kernel")
        return None

    def _snapshot(self) -> list[bytes]:
        return [self.tracee.read(span.start, len(span)) for span in self._pages]

    def _touch(self, extents: list[range], manner: Manner) -> Touch | None:
        hits = [(s, part) for s in self.spans for e in extents if (part := overlap(s, e))]
        if not hits:
            return None
        spans = tuple(dict.fromkeys(span for span, _ in hits))
        registers = ptrace.registers(self.thread)
        return Touch(spans, registers, tuple(part for _, part in hits), manner)


class Tripwire(PageWatch):
    """Stops the thread before an access, and leaves the access undone."""

    def _step_over(self, address: int) -> Touch | None:
        registers = ptrace.registers(self.thread)
        instruction = self._decode(registers)
        if instruction.repeated:
            extents = self._repeated_extents(instruction, registers)
        else:
            extents = [range(address, address + (instruction.width or instructions.WIDEST))]
        return self._touch(extents, instruction.manner) or super()._step_over(address)


def _changes(start: int, old: bytes, new: bytes) -> list[range]:
    """For each run of changed bytes, its addresses. Runs less than a word apart count as one."""
    if old == new:
        return []
    places = (start + n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return union((range(place, place + 1) for place in places), gap=7)
