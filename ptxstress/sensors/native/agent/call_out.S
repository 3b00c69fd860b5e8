/* Switches between translated code and the agent's C code, saving and restoring the registers. */
        .intel_syntax noprefix

/* As in struct Scratch. */
#define SAVED_RCX 0
#define SAVED_RAX 8
#define RESUME 48
#define SITE 56
/* As in struct Registers. */
#define RIP 128
#define FLAGS 144
#define RSP 152

        .macro function name
        .globl \name
        .type \name, @function
\name:
        .endm

        .macro pop_registers
        .irp register, r15, r14, r13, r12, rbp, rbx, r11, r10, r9, r8, rax, rcx, rdx, rsi, rdi
        pop \register
        .endr
        lea rsp, [rsp + 24]
        popfq
        .endm

        .bss
        .balign 64
        .zero 1 << 20                   /* the agent's stack, which grows down from `cpu` */
        .globl cpu
        .hidden cpu
cpu:    .zero RSP + 8

        .text
/* void ptxstress_enter(void): starts tracing, by returning to a translation of its caller. */
        function ptxstress_enter
        mov gs:[SAVED_RCX], rcx
        mov gs:[SAVED_RAX], rax
        pop rax
        mov dword ptr gs:[SITE], 0

/* Translated code jumps here. This saves the registers in `cpu`, calls on_call_out and continues at
 * the address returned. It never pushes on the program's stack, whose red zone may be in use. */
        function call_out
        .hidden call_out
        mov [rip + cpu + RSP], rsp
        lea rsp, [rip + cpu + RSP]
        pushfq
        lea rsp, [rsp - 24]
        .irp register, rdi, rsi, rdx, rcx, rax, r8, r9, r10, r11, rbx, rbp, r12, r13, r14, r15
        push \register
        .endr
        cld
        call on_call_out
        mov gs:[RESUME], rax
        pop_registers
        pop rsp
        jmp gs:[RESUME]

/* i64 spawn(flags, stack, parents_word, childs_word, child): clones a child that shares our memory
 * until it calls exec. The child loads the registers at `child`, and runs on untranslated. */
        function spawn
        .hidden spawn
        mov r10, rcx
        mov eax, 56
        syscall
        test rax, rax
        jz 1f
        ret
1:      mov rax, [r8 + RIP]
        mov gs:[RESUME], rax
        mov rsp, r8
        pop_registers
        pop rsp
        jmp gs:[RESUME]

        function return_from_signal
        .hidden return_from_signal
        mov eax, 15
        syscall

        .section .note.GNU-stack, "", @progbits
