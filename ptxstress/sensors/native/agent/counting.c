/* Recognises code that updates a statistic without looking at it.
 *
 * Two such updates give the same result in either order, and neither compile learns the value. So
 * they do not conflict with each other. They still conflict with any other access.
 */
#include "agent.h"

#define RAX 1 /* as a set of registers */
#define MOST_PADDING 4

static u8 operation_at(u64 pc, const struct Instruction *in) {
    return in->opcode < 0x40 ? in->opcode >> 3 : *(const u8 *)(pc + in->modrm_at) >> 3 & 7;
}

/* Whether an instruction only bumps a counter: it adds to or subtracts from memory, as in `add [n],
 * 1`, and the following code does not read the flags that it sets. */
bool only_counts(u64 pc, const struct Instruction *first) {
    enum { ADD = 0, ADC = 2, SBB = 3, SUB = 5 };
    if (first->map || first->use < UPDATE) return false;
    u8 operation = operation_at(pc, first);
    bool is_arithmetic = first->opcode < 0x40 || IN(first->opcode, 0x80, 0x83);
    if (first->opcode < 0xfe && !(is_arithmetic && (operation == ADD || operation == SUB)))
        return false;
    struct Instruction in = *first;
    for (int n = 0; n < 32; n++) {
        pc = in.flow == JUMP ? in.target : pc + in.length;
        decode(pc, &in);
        u8 op = in.opcode;
        if (in.flow == CALL || in.flow == CALL_TO || in.flow == RETURN) return true;
        if (in.flow != NEXT && in.flow != JUMP) return false;
        if (in.map == 1 && !in.is_vex && (IN(op, 0x40, 0x4f) || IN(op, 0x90, 0x9f))) return false;
        if (in.map) continue;
        if (op < 0x40 || IN(op, 0x80, 0x83))
            return operation_at(pc, &in) != ADC && operation_at(pc, &in) != SBB;
        if (op == 0x84 || op == 0x85 || op == 0xa8 || op == 0xa9) return true;
        if (op == 0x9c || op == 0x9f) return false;
    }
    return false;
}

/* ---- An atomic maximum or minimum ----
 *
 * x86 has no instruction for it, so it is a loop:
 *
 *            mov rax, [largest]
 *     again: cmp rax, size
 *            jae done
 *            lock cmpxchg [largest], size
 *            jne again
 *     done:
 *
 * The loop always ends, and changes nothing but `largest`, rax and the flags. If the code at `done`
 * needs neither rax nor the flags, the whole loop is one atomic update whose result is not read.
 */

struct Loop {
    u64 swap, done; /* the address of the cmpxchg, and where the code goes on; or 0 */
    struct Instruction in; /* the cmpxchg */
};

/* The first instruction from `pc` on that is neither a no-op nor a jump. */
static u64 past_padding(u64 pc, struct Instruction *in) {
    for (int n = 0;; n++, pc = in->flow == JUMP ? in->target : pc + in->length) {
        decode(pc, in);
        bool is_no_op =
            in->map ? in->map == 1 && in->opcode == 0x1f : in->opcode == 0x90 && !(in->rex & 1);
        if (n == MOST_PADDING || in->is_vex || !(is_no_op || in->flow == JUMP)) return pc;
    }
}

static u8 named_register(u64 pc, const struct Instruction *in) {
    return (in->rex & 4) << 1 | (*(const u8 *)(pc + in->modrm_at) >> 3 & 7);
}

static bool is_a_swap(const struct Instruction *in) {
    return in->map == 1 && in->opcode == 0xb1 && in->use == ATOMIC && in->width >= 4;
}

/* Matches the `cmp` at `pc` and its branch, which must choose between a cmpxchg and `done`. */
static struct Loop from_comparison(u64 pc) {
    enum { BELOW = 1, ABOVE = 3, LESS = 6, GREATER = 7 }; /* pairs of opposite conditions */
    struct Instruction compare, branch, other;
    struct Loop loop, none = {0};
    pc = past_padding(pc, &compare);
    if (compare.map || (compare.opcode | 2) != 0x3b || compare.has_memory) return none;
    u8 left = named_register(pc, &compare),
       right = (compare.rex & 1) << 3 | (*(const u8 *)(pc + compare.modrm_at) & 7);
    decode(pc += compare.length, &branch);
    u8 condition = branch.opcode >> 1 & 7;
    bool is_an_order = condition == BELOW || condition == ABOVE || IN(condition, LESS, GREATER);
    if (!left == !right || branch.flow != BRANCH || !is_an_order) return none;
    u64 ways[] = {pc + branch.length, branch.target};
    for (int n = 0; n < 2; n++) {
        loop.swap = past_padding(ways[n], &loop.in), loop.done = past_padding(ways[!n], &other);
        if (is_a_swap(&loop.in) && named_register(loop.swap, &loop.in) == (left | right))
            return loop;
    }
    return none;
}

/* Where the code goes on, if the cmpxchg at `swap` is retried in such a loop; otherwise 0. */
static u64 done_after(u64 swap, const struct Instruction *in) {
    enum { EQUAL = 4, NOT_EQUAL = 5 };
    struct Instruction branch, other;
    decode(swap + in->length, &branch);
    u8 condition = branch.opcode & 15;
    if (branch.flow != BRANCH || !IN(condition, EQUAL, NOT_EQUAL)) return 0;
    u64 ways[] = {branch.target, swap + in->length + branch.length};
    struct Loop retry = from_comparison(ways[condition == EQUAL]);
    u64 done = past_padding(ways[condition != EQUAL], &other);
    if (retry.swap != swap || retry.done != done) return 0;
    struct Unneeded unneeded = unneeded_at(done);
    return unneeded.flags && unneeded.registers & RAX ? done : 0;
}

/* Whether two instructions name the same memory. The second must not use rax for that. */
static bool have_one_operand(u64 pc, const struct Instruction *in, u64 other_pc,
                             const struct Instruction *other) {
    const u8 *a = (const u8 *)pc + in->modrm_at, *b = (const u8 *)other_pc + other->modrm_at;
    if (in->width != other->width || in->is_segmented || other->is_segmented) return false;
    if (in->is_relative) return other->is_relative && in->target == other->target;
    return !((*a ^ *b) & 0xc7) && ((*a & 7) != 4 || a[1] == b[1]) &&
           !((in->rex ^ other->rex) & 3) && in->displacement == other->displacement &&
           !(registers_of_operand(b, other) & RAX);
}

/* Whether this is the load or the cmpxchg of such a loop. */
bool keeps_an_extreme(u64 pc, const struct Instruction *in) {
    if (is_a_swap(in)) return done_after(pc, in);
    if (in->map || in->opcode != 0x8b || named_register(pc, in)) return false;
    struct Loop loop = from_comparison(pc + in->length);
    return loop.swap && have_one_operand(pc, in, loop.swap, &loop.in) &&
           done_after(loop.swap, &loop.in) == loop.done;
}

/* For the tests. */
EXPORT bool ptxstress_keeps_an_extreme(u64 pc) {
    struct Instruction in;
    decode(pc, &in);
    return in.has_memory && keeps_an_extreme(pc, &in);
}
