/* Liveness analysis: finds the registers and flags whose values are dead at an instruction.
 *
 * The inline check before an access may use those without saving them, which halves its size. Only
 * the commonest instructions are understood. Any other is assumed to read everything.
 */
#include "agent.h"

#define LOOKAHEAD 12
#define EVERY_REGISTER 0xffff
#define FOR_UNWINDING (1 << 4 | 1 << 5) /* rsp and rbp, which a backtrace may need at any time */

enum FlagUse { KEEPS_FLAGS, READS_FLAGS, SETS_FLAGS };

/* One bit for each general register, as they are numbered in an instruction. */
struct Effect {
    u16 reads, overwrites;
    enum FlagUse flags;
};

/* With no REX prefix, the byte registers 4 to 7 are the second bytes of the registers 0 to 3. */
static u16 with_high_bytes(u16 registers) { return registers | (registers >> 4 & 15); }

u16 registers_of_operand(const u8 *modrm, const struct Instruction *in) {
    u8 high_base = (in->rex & 1) << 3, high_index = (in->rex & 2) << 2;
    if (in->is_relative) return 0;
    if (!in->has_memory || (*modrm & 7) != 4) return 1 << (high_base | (*modrm & 7));
    return 1 << (high_base | (modrm[1] & 7)) | 1 << (high_index | (modrm[1] >> 3 & 7));
}

/* The effect of a move. A 16-bit move keeps the rest of its destination, so it reads that too. */
static struct Effect move(const struct Instruction *in, u16 to, u16 from) {
    return in->is_narrow ? (struct Effect){from | to} : (struct Effect){from, to};
}

static struct Effect effect_of(u64 pc, const struct Instruction *in) {
    enum { ADC = 2, SBB = 3, RCL = 2, RCR = 3 };
    const struct Effect anything = {EVERY_REGISTER, 0, READS_FLAGS};
    const u8 *modrm = (const u8 *)pc + in->modrm_at, op = in->opcode;
    u8 operation = op < 0x40 ? op >> 3 : *modrm >> 3 & 7;
    u16 named = 1 << ((in->rex & 4) << 1 | (*modrm >> 3 & 7)),
        in_opcode = 1 << ((in->rex & 1) << 3 | (op & 7));
    u16 operand = in->modrm_at ? registers_of_operand(modrm, in) : 1;
    u16 address = in->has_memory ? operand : 0, both = with_high_bytes(named | operand);
    enum FlagUse arithmetic = operation == ADC || operation == SBB ? READS_FLAGS : SETS_FLAGS;
    if (in->map == 1) switch (op) {
        case 0x10 ... 0x17:
        case 0x28 ... 0x29:
        case 0x57:
        case 0x6f:
        case 0x7f:
        case 0xd6:
        case 0xef: return (struct Effect){address}; /* these work on vectors */
        }
    if (in->is_vex || in->map > 1) return anything;
    if (in->map) switch (op) {
        case 0x1e ... 0x1f:
        case 0xaf: return (struct Effect){both};
        case 0x40 ... 0x4f:
        case 0x90 ... 0x9f: return (struct Effect){both, 0, READS_FLAGS};
        case 0xb6 ... 0xb7:
        case 0xbe ... 0xbf: return move(in, named, address ?: with_high_bytes(operand));
        default: return anything;
        }
    bool zeroes = op == 0x31 && !in->has_memory && !in->is_narrow && named == operand;
    switch (op) {
    case 0x00 ... 0x3f:
        return zeroes ? (struct Effect){0, named, SETS_FLAGS}
                      : (struct Effect){both, 0, arithmetic};
    case 0x50 ... 0x57: return (struct Effect){in_opcode};
    case 0x58 ... 0x5f:
    case 0xb8 ... 0xbf: return move(in, in_opcode, 0);
    case 0x63:
    case 0x8b:
    case 0x8d: return move(in, named, operand);
    case 0x80 ... 0x83: return (struct Effect){with_high_bytes(operand), 0, arithmetic};
    case 0x84 ... 0x85:
    case 0xa8 ... 0xa9: return (struct Effect){both, 0, SETS_FLAGS};
    case 0x88:
    case 0x8a:
    case 0xc6: return (struct Effect){both};
    case 0x89: return move(in, in->has_memory ? 0 : operand, named | address);
    case 0xc7: return move(in, in->has_memory ? 0 : operand, address);
    case 0xc0 ... 0xc1:
    case 0xd0 ... 0xd1:
        return operation == RCL || operation == RCR ? anything : (struct Effect){both};
    case 0xf6 ... 0xf7: return operation ? anything : (struct Effect){both, 0, SETS_FLAGS};
    case 0xfe ... 0xff: return operation < 2 ? (struct Effect){both} : anything;
    }
    return anything;
}

struct Unneeded unneeded_at(u64 pc) {
    u16 needed = FOR_UNWINDING, unneeded = 0;
    enum FlagUse flags = KEEPS_FLAGS;
    struct Instruction in;
    for (int n = 0; n < LOOKAHEAD && !(unneeded && flags); n++) {
        decode(pc, &in);
        if (in.flow == JUMP && in.target / PAGE == pc / PAGE) {
            pc = in.target;
            continue;
        }
        /* Flags are dead at a call. Registers are not: the caller may know that one survives it. */
        if (in.flow == CALL || in.flow == CALL_TO) flags = flags ?: SETS_FLAGS;
        if (in.flow != NEXT) break;
        struct Effect effect = effect_of(pc, &in);
        needed |= effect.reads & ~unneeded, unneeded |= effect.overwrites & ~needed;
        flags = flags ?: effect.flags, pc += in.length;
    }
    return (struct Unneeded){unneeded, flags == SETS_FLAGS};
}

/* For the tests. */
EXPORT u64 ptxstress_effect(u64 pc) {
    struct Instruction in;
    decode(pc, &in);
    struct Effect effect = effect_of(pc, &in);
    return effect.reads | (u64)effect.overwrites << 16 | (u64)effect.flags << 32;
}
