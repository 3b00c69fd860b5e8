/* Healthy. Its output is only right if translation keeps flags, registers and odd returns intact. */
#include "wrap.h"

#include <setjmp.h>

long returns_in_carry(long), flags_across_a_load(long *, long), returns_elsewhere(void);
long high_byte(long *);

__asm__(".intel_syntax noprefix\n"
        "is_small: cmp rdi, 5\n ret\n"
        "returns_in_carry: call is_small\n setc al\n movzx eax, al\n ret\n"
        "flags_across_a_load: cmp rsi, 3\n mov rax, [rdi]\n mov edx, 7\n cmovl rax, rdx\n ret\n"
        "skips: add qword ptr [rsp], 5\n ret\n"
        "returns_elsewhere: mov eax, 1\n call skips\n mov eax, 2\n ret\n"
        "high_byte: mov ecx, 0x1200\n mov rdx, [rdi]\n movzx eax, ch\n mov ecx, 0\n"
        " add rax, rdx\n ret\n"
        ".att_syntax\n");

static void leave(jmp_buf back, int depth) { depth ? leave(back, depth - 1) : longjmp(back, 1); }

static void faulty_emit(struct job *job) {
    emit(job);
    long *own = malloc(sizeof *own);
    *own = 40;
    jmp_buf back;
    if (!setjmp(back)) leave(back, 9);
    int is_right = returns_in_carry(4) == 1 && returns_in_carry(6) == 0 &&
                   flags_across_a_load(own, 2) == 7 && flags_across_a_load(own, 4) == 40 &&
                   returns_elsewhere() == 1 && high_byte(own) == 40 + 0x12;
    free(own);
    if (!is_right) corrupt(job);
}
