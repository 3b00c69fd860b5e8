"""Runs one thread from one access to the next, by protecting pages and stepping over faults."""

import errno
import mmap
import signal
from collections.abc import Iterable

from ptxstress.native import ptrace
from ptxstress.tracing import instructions, steering
from ptxstress.tracing.instructions import Instruction
from ptxstress.tracing.spans import overlap, pages, union
from ptxstress.tracing.tracee import SYSCALL_STOP
from ptxstress.tracing.watch import Touch, Watch

_OPEN = mmap.PROT_READ | mmap.PROT_WRITE
_BREAKPOINT = b"\xcc"
_EQUAL, _BACKWARDS = 1 << 6, 1 << 10  # the zero and direction flags
_ENTERING, _BAD_ADDRESS = steering.WORD - errno.ENOSYS, steering.WORD - errno.EFAULT


class PageWatch(Watch):
    """Covers any amount of memory, and pays for every access to the same pages.

    Protection holds for the whole process, so no other thread may run meanwhile.
    """

    def _arm(self) -> None:
        self._pages = union(map(pages, self.spans))
        self._closed = mmap.PROT_READ if not self.reads else 0
        self._repeats_call = False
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
            self._on_system_call()
            return None
        if stop == signal.SIGSEGV and (address := self._our_fault()):
            return self._step_over(address)
        self._deliver(stop)
        return None

    def _our_fault(self) -> int | None:
        address = steering.fault_address(self.thread)
        return address if any(address in span for span in self._pages) else None

    def _decode(self, at: ptrace.Registers) -> Instruction:
        return instructions.decode(self.tracee.read(at.rip, instructions.LONGEST))

    def _step_over(self, address: int) -> Touch | None:
        registers = ptrace.registers(self.thread)
        instruction = self._decode(registers)
        extents = self._extents(instruction, address, registers)
        before = self._contents(extents)
        if instruction.repeated:
            stop = self._run_to(registers.rip + instruction.length)
        else:
            stop = self._step(address)
        if stop != signal.SIGTRAP:
            self._deliver(stop)
            return None
        touch = self._touch(extents)
        if touch and self._contents(extents) != before:
            touch = touch._replace(stored=instruction.manner)
        failed = touch and instruction.conditional and not touch.registers.eflags & _EQUAL
        return None if failed and not self.reads else touch

    def _contents(self, extents: list[range]) -> list[bytes]:
        return [self.tracee.read(extent.start, len(extent)) for extent in extents]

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
            steering.set_registers(self.thread, registers)
        self._protect(self._pages, self._closed)
        self.tracee.write(address, original)
        return stop

    def _extents(self, instruction: Instruction, address: int, at: ptrace.Registers) -> list[range]:
        width = instruction.width or instructions.WIDEST
        if not instruction.repeated:
            return [range(address, address + width)]
        size = at.rcx * width
        shift = width - size if at.eflags & _BACKWARDS else 0
        starts = (at.rdi, at.rsi) if instruction.copies and self.reads else (at.rdi,)
        return [range(start + shift, start + shift + size) for start in starts]

    def _on_system_call(self) -> None:
        """The kernel does not fault on a closed page: it fails the call. Repeat it, pages open."""
        registers = ptrace.registers(self.thread)
        if not self._repeats_call and registers.rax == _BAD_ADDRESS:
            self._repeats_call = True
            self._protect(self._pages, _OPEN)
            registers.rax = registers.orig_rax
            registers.rip -= steering.SYSCALL_LENGTH
            steering.set_registers(self.thread, registers)
        elif self._repeats_call and registers.rax != _ENTERING:
            self._repeats_call = False
            self._protect(self._pages, self._closed)

    def _touch(self, extents: list[range]) -> Touch | None:
        hits = [(s, part) for s in self.spans for e in extents if (part := overlap(s, e))]
        if not hits:
            return None
        spans = tuple(dict.fromkeys(span for span, _ in hits))
        return Touch(spans, ptrace.registers(self.thread), tuple(part for _, part in hits))


class Tripwire(PageWatch):
    """Stops the thread before an access, and leaves the access undone."""

    def _step_over(self, address: int) -> Touch | None:
        registers = ptrace.registers(self.thread)
        extents = self._extents(self._decode(registers), address, registers)
        return self._touch(extents) or super()._step_over(address)
