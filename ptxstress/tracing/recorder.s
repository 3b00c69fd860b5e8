# The recorder's signal handlers and its stand-ins for lock functions; recorder.py says how they
# are used. They cannot be Python, since they interrupt it, and malloc too.
#
# recorder.hex holds the result, so that users need no assembler. After a change here:
#     python -m tests.locate.assemble
        .intel_syntax noprefix

        .set PAGE, 0x1000
# From `start`: the state, then four tables.
        .set NEXT, 0x1000               # the next free record of the log
        .set LIMIT, 0x1008
        .set BACKTRACE, 0x1010          # the C library's backtrace()
        .set RUNTIME_START, 0x1018      # the C library's code
        .set RUNTIME_STOP, 0x1020
        .set STEPPING, 0x1028           # the instruction that is being stepped over, or 0
        .set CURRENT, 0x1030            # its record, or 0
        .set OPEN_COUNT, 0x1038
        .set RESUME, 0x1040             # where to go on after the copy of a `rep`, or 0
        .set REGIONS, 0x2000            # start, stop; 32 bits each: open, closed, is whole, unused
        .set INTERPRETER, 0x42000       # start, stop of the interpreter's code
        .set SEEN, 0x46000              # a byte for each hash of a lock and its caller
        .set OPENED, 0x56000            # page, the protection to give it back
        .set MOST_OPENED, 0x40000
# A record: kind, instruction, address, word before, word after, rcx, rdi, rsi, return addresses.
        .set RECORD, 192
        .set FRAMES, 16
        .set READ, 1
        .set ACQUIRE, 3
        .set SHARE, 4
        .set RELEASE, 5
# Exit statuses.
        .set LOG_FULL, 101
        .set STARTS_THREAD, 102
        .set CANNOT_PROTECT, 103
# In a ucontext_t.
        .set SAVED_RDI, 104
        .set SAVED_RSI, 112
        .set SAVED_RCX, 152
        .set SAVED_RIP, 168
        .set SAVED_FLAGS, 176
        .set SAVED_ERROR, 192
        .set TRAP_FLAG, 0x100

        .macro entry target
        jmp \target
        .balign 8, 0xcc
        .endm

start:  entry on_fault
        entry on_trap
        entry acquire
        entry share
        entry release
        entry succeed
        entry start_thread
        entry plant

# SIGSEGV. Returning from a signal restores every register, so none is saved.
on_fault:
        lea rbx, [rip + start]
        mov r12, rdx
        mov r13, [rsi + 16]                     # the address
        mov r15, [r12 + SAVED_RIP]
        test byte ptr [r12 + SAVED_ERROR], 16   # fetching an instruction
        jnz crash
        lea r14, [rbx + REGIONS - 32]
1:      add r14, 32
        cmp qword ptr [r14 + 8], 0
        je crash
        cmp r13, [r14]
        jb 1b
        cmp r13, [r14 + 8]
        jae 1b
        mov rdi, r13
        and rdi, -PAGE
        mov edx, [r14 + 16]
        call protect
        lea rax, [rbx + INTERPRETER - 16]
        xor ebp, ebp                            # whether it is the interpreter's instruction
2:      add rax, 16
        cmp qword ptr [rax + 8], 0
        je 3f
        cmp r15, [rax]
        jb 2b
        cmp r15, [rax + 8]
        jae 2b
        inc ebp
        cmp dword ptr [r14 + 24], 0
        jne done                                # the whole page is the interpreter's: leave it open
3:      mov rax, [rbx + OPEN_COUNT]
        cmp rax, MOST_OPENED
        jae crash
        inc qword ptr [rbx + OPEN_COUNT]
        shl rax, 4
        mov [rbx + rax + OPENED], rdi
        mov edx, [r14 + 20]
        mov [rbx + rax + OPENED + 8], rdx
        cmp qword ptr [rbx + STEPPING], 0
        jne done                                # one more page for the same instruction
        mov [rbx + STEPPING], r15
        or dword ptr [r12 + SAVED_FLAGS], TRAP_FLAG
        test ebp, ebp
        jnz done
        mov ecx, [r12 + SAVED_ERROR]            # bit 1 is set for a store
        shr ecx, 1
        and ecx, 1
        add ecx, READ
        mov rdx, r15
        mov rdi, r13
        call append
        mov [rbx + CURRENT], rax
        and rdi, -8
        mov rcx, [rdi]
        mov [rax + 24], rcx
        mov rcx, [r12 + SAVED_RCX]
        mov [rax + 40], rcx
        mov rcx, [r12 + SAVED_RDI]
        mov [rax + 48], rcx
        mov rcx, [r12 + SAVED_RSI]
        mov [rax + 56], rcx
        cmp r15, [rbx + RUNTIME_START]
        jb done
        cmp r15, [rbx + RUNTIME_STOP]
        jae done
        lea rdi, [rax + 64]
        mov esi, FRAMES
        jmp [rbx + BACKTRACE]                   # not a call: this code has no unwind tables
done:   ret

# SIGTRAP, after the instruction.
on_trap:
        lea rbx, [rip + start]
        mov r15, [rbx + STEPPING]
        test r15, r15
        jz crash
        xor eax, eax
        xchg rax, [rbx + RESUME]
        test rax, rax
        jnz 2f
        mov rax, [rdx + SAVED_RIP]
        cmp rax, r15
        jne 2f
        # A `rep` traps after each round. Finish it in a copy that ends on a breakpoint.
        xor ecx, ecx
1:      mov al, [r15 + rcx]
        lea rsi, [rip + copy]
        mov [rsi + rcx], al
        inc ecx
        cmp al, 0xa4                            # the opcode follows the prefixes
        jb 1b
        cmp al, 0xaf
        ja 1b
        mov byte ptr [rsi + rcx], 0xcc
        add r15, rcx
        mov [rbx + RESUME], r15
        mov [rdx + SAVED_RIP], rsi
        and dword ptr [rdx + SAVED_FLAGS], ~TRAP_FLAG
        ret
2:      mov [rdx + SAVED_RIP], rax
        and dword ptr [rdx + SAVED_FLAGS], ~TRAP_FLAG
        xor eax, eax
        mov [rbx + STEPPING], rax
        xchg rax, [rbx + CURRENT]
        test rax, rax
        jz 3f
        mov rcx, [rax + 16]
        and rcx, -8
        mov rcx, [rcx]
        mov [rax + 32], rcx
3:      dec qword ptr [rbx + OPEN_COUNT]
        mov rax, [rbx + OPEN_COUNT]
        shl rax, 4
        mov rdi, [rbx + rax + OPENED]
        mov rdx, [rbx + rax + OPENED + 8]
        call protect
        cmp qword ptr [rbx + OPEN_COUNT], 0
        jne 3b
        ret

# The lock functions. With one thread in the process they need only be logged.
acquire:
        mov ecx, ACQUIRE
        jmp 1f
share:  mov ecx, SHARE
        jmp 1f
release:
        mov ecx, RELEASE
1:      cmp qword ptr [rip + start + STEPPING], 0
        jne succeed                             # called by backtrace()
        cmp ecx, RELEASE
        jne 2f
        # Of the regions in which nothing was logged, only each caller's first is kept.
        mov rax, [rip + start + NEXT]
        sub rax, RECORD
        mov rdx, [rax]
        sub rdx, ACQUIRE
        cmp rdx, SHARE - ACQUIRE
        ja 2f
        cmp [rax + 16], rdi
        jne 2f
        mov rdx, rdi
        shr rdx, 3
        xor rdx, [rax + 8]
        movzx edx, dx
        lea rsi, [rip + start + SEEN]
        bts dword ptr [rsi + rdx], 0
        jnc 2f
        mov qword ptr [rax], 0
        mov [rip + start + NEXT], rax
        jmp succeed
2:      mov rdx, [rsp]
        call append
succeed:
        xor eax, eax
        ret

# void plant(char *address): a store that changes nothing.
plant:  or byte ptr [rdi], 0
        ret

# Begins a record of kind rcx, instruction rdx and address rdi, and returns it in rax.
append: mov rax, [rip + start + NEXT]
        cmp rax, [rip + start + LIMIT]
        jae 1f
        add qword ptr [rip + start + NEXT], RECORD
        mov [rax], rcx
        mov [rax + 8], rdx
        mov [rax + 16], rdi
        ret
1:      mov edi, LOG_FULL
        jmp exit

# Gives the page at rdi the protection rdx.
protect:
        mov esi, PAGE
        mov eax, 10                             # mprotect
        syscall
        test rax, rax
        jnz 1f
        ret
1:      mov edi, CANNOT_PROTECT
        jmp exit

start_thread:
        mov edi, STARTS_THREAD
exit:   mov eax, 231                            # exit_group
        syscall

# The program's own fault: die of it, as without a handler.
crash:  mov edi, 11                             # SIGSEGV
        lea rsi, [rip + start + 0x1800]         # zeros, the default action
        xor edx, edx
        mov r10d, 8
        mov eax, 13                             # rt_sigaction
        syscall
        hlt

copy:   .fill 16, 1, 0xcc
