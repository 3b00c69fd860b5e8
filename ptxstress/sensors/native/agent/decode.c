/* Decodes what the translator needs of an x86-64 instruction: its length, its control flow and its
 * memory access. The tests compare all of this with Capstone on real libraries.
 *
 * A general disassembler would take a second for the 500,000 instructions of one compile by LLVM.
 */
#include "agent.h"

enum Prefix { PLAIN, P66, PF3, PF2 }; /* numbered as in VEX */

/* The parts of an instruction on which the size of its operand depends. */
struct Form {
    u8 prefix, operation; /* `operation` is the middle field of ModRM */
    u8 word, vector; /* the sizes in bytes of a general and of a vector operand */
    bool is_wide, is_locked, is_evex, is_broadcast;
};

static bool has_modrm(u8 map, u8 op) {
    if (map == 0)
        return op < 0x40 ? (op & 7) < 4
                         : op == 0x63 || op == 0x69 || op == 0x6b || IN(op, 0x80, 0x8f) ||
                               op == 0xc0 || op == 0xc1 || op == 0xc6 || op == 0xc7 ||
                               IN(op, 0xd0, 0xd3) || IN(op, 0xd8, 0xdf) || (op & 0xf6) == 0xf6;
    return map > 1 ||
           !(IN(op, 0x05, 0x0b) || op == 0x0e || IN(op, 0x30, 0x37) || op == 0x77 ||
             IN(op, 0x80, 0x8f) || IN(op, 0xa0, 0xa2) || IN(op, 0xa8, 0xaa) || IN(op, 0xc8, 0xcf));
}

static u8 immediate_size(const struct Instruction *in, const struct Form *form) {
    u8 op = in->opcode, full = MIN(form->word, 4);
    if (in->map == 3) return 1;
    if (in->map == 1 && IN(op, 0x80, 0x8f)) return 4;
    if (in->map == 1)
        return IN(op, 0x70, 0x73) || op == 0xa4 || op == 0xac || op == 0xba || op == 0xc2 ||
               IN(op, 0xc4, 0xc6);
    if (in->map) return 0;
    if (op < 0x40) return (op & 7) == 4 ? 1 : (op & 7) == 5 ? full : 0;
    switch (op) {
    case 0x6a ... 0x6b:
    case 0x70 ... 0x80:
    case 0x83:
    case 0xa8:
    case 0xb0 ... 0xb7:
    case 0xc0 ... 0xc1:
    case 0xc6:
    case 0xcd:
    case 0xe0 ... 0xe7:
    case 0xeb: return 1;
    case 0x68 ... 0x69:
    case 0x81:
    case 0xa9:
    case 0xc7: return full;
    case 0xa0 ... 0xa3: return in->is_short_address ? 4 : 8;
    case 0xb8 ... 0xbf: return form->word;
    case 0xc2:
    case 0xca: return 2;
    case 0xc8: return 3;
    case 0xe8 ... 0xe9: return 4;
    case 0xf6: return form->operation < 2;
    case 0xf7: return form->operation < 2 ? full : 0;
    }
    return 0;
}

static enum Flow flow_of(const struct Instruction *in, const struct Form *form) {
    u8 op = in->opcode;
    if (in->map == 2 && (IN(op, 0x90, 0x93) || IN(op, 0xa0, 0xa3))) return GATHER;
    if (in->is_vex || in->map > 1) return NEXT;
    if (in->map)
        return op == 0x05 ? SYSTEM : IN(op, 0x80, 0x8f) ? BRANCH : op == 0x0b ? UNKNOWN : NEXT;
    switch (op) {
    case 0x70 ... 0x7f: return BRANCH;
    case 0x8f: return form->operation ? UNKNOWN : NEXT;
    case 0x90: return form->prefix == PF3 ? PAUSE : NEXT;
    case 0xa4 ... 0xa7:
    case 0xaa ... 0xaf: return STRING;
    case 0xc3: return RETURN;
    case 0xc7: return form->operation ? UNKNOWN : NEXT;
    case 0xc2:
    case 0xca ... 0xcc:
    case 0xcf:
    case 0xd5:
    case 0xf4: return UNKNOWN;
    case 0xe0 ... 0xe3: return SHORT_BRANCH;
    case 0xe8: return CALL;
    case 0xe9:
    case 0xeb: return JUMP;
    case 0xff:
        return form->operation == 2                           ? CALL_TO
               : form->operation == 4                         ? JUMP_TO
               : form->operation == 3 || form->operation == 5 ? UNKNOWN
                                                              : NEXT;
    }
    return NEXT;
}

#define USES(how, bytes) return (void)(in->use = (how), in->width = (bytes))

static void use_of_one_byte(struct Instruction *in, const struct Form *form) {
    u8 op = in->opcode, sub = form->operation, size = op & 1 ? form->word : 1;
    if (op < 0x40) USES(op & 2 || op >= 0x38 ? READ : UPDATE, size);
    switch (op) {
    case 0x63: USES(READ, 4);
    case 0x69:
    case 0x6b:
    case 0x84 ... 0x85:
    case 0x8a ... 0x8b: USES(READ, size);
    case 0x80 ... 0x83: USES(sub == 7 ? READ : UPDATE, size);
    case 0x86 ... 0x87: USES(ATOMIC, size);
    case 0x88 ... 0x89:
    case 0xc6 ... 0xc7: USES(WRITE, size);
    case 0x8f: USES(WRITE, 8);
    case 0xc0 ... 0xc1:
    case 0xd0 ... 0xd3: USES(UPDATE, size);
    case 0xd8:
    case 0xda: USES(READ, 4);
    case 0xdc: USES(READ, 8);
    case 0xde: USES(READ, 2);
    case 0xd9: USES(sub == 0 || sub == 4 || sub == 5 ? READ : WRITE, sub < 4 ? 4 : 2);
    case 0xdb: USES(sub == 0 || sub == 5 ? READ : WRITE, sub < 4 ? 4 : 10);
    case 0xdd: USES(sub == 0 || sub == 4 ? READ : WRITE, sub < 7 ? 8 : 2);
    case 0xdf: USES(sub == 0 || sub == 4 || sub == 5 ? READ : WRITE, sub < 4 ? 2 : 8);
    case 0xf6 ... 0xf7: USES(sub == 2 || sub == 3 ? UPDATE : READ, size);
    case 0xfe ... 0xff: USES(sub < 2 ? UPDATE : READ, sub < 2 ? size : 8);
    }
}

static void use_after_0f(struct Instruction *in, const struct Form *form) {
    u8 op = in->opcode, prefix = form->prefix, integer = form->is_wide ? 8 : 4;
    u8 floats = prefix == PF3 ? 4 : prefix == PF2 ? 8 : form->vector;
    u8 packed = prefix == PLAIN && !in->is_vex ? 8 : form->vector;
    switch (op) {
    case 0x00 ... 0x0f:
    case 0x18 ... 0x1f:
    case 0xae: return;
    case 0x10:
    case 0x51 ... 0x59:
    case 0x5c ... 0x5f:
    case 0xc2: USES(READ, floats);
    case 0x5a: USES(READ, prefix == PLAIN ? form->vector / 2 : floats);
    case 0x11: USES(WRITE, floats);
    case 0x12:
    case 0x16: USES(READ, prefix == PF3 || form->vector > 16 ? form->vector : 8);
    case 0x13:
    case 0x17:
    case 0xd6: USES(WRITE, 8);
    case 0x14 ... 0x15:
    case 0x28:
    case 0x5b:
    case 0xc6: USES(READ, form->vector);
    case 0x29:
    case 0x2b: USES(WRITE, form->vector);
    case 0x2a: USES(READ, prefix >= PF3 ? integer : 8);
    case 0x2c ... 0x2d: USES(READ, prefix == PLAIN ? 8 : floats);
    case 0x2e ... 0x2f: USES(READ, prefix == P66 ? 8 : 4);
    case 0x40 ... 0x4f:
    case 0xa3:
    case 0xaf:
    case 0xb8:
    case 0xbc ... 0xbd: USES(READ, form->word);
    case 0x6e: USES(READ, integer);
    case 0x7e: USES(prefix == PF3 ? READ : WRITE, prefix == PF3 ? 8 : integer);
    case 0x7f:
    case 0xe7: USES(WRITE, packed);
    case 0x90 ... 0x9f:
        if (!in->is_vex) USES(WRITE, 1);
        USES(op == 0x90 ? READ : WRITE, (form->is_wide ? 8 : 2) / (prefix == P66 ? 2 : 1));
    case 0xa4 ... 0xa5:
    case 0xab ... 0xad:
    case 0xb1:
    case 0xb3:
    case 0xbb:
    case 0xc1: USES(UPDATE, form->word);
    case 0xb0:
    case 0xc0: USES(UPDATE, 1);
    case 0xb6:
    case 0xbe: USES(READ, 1);
    case 0xb7:
    case 0xbf:
    case 0xc4: USES(READ, 2);
    case 0xba: USES(form->operation == 4 ? READ : UPDATE, form->word);
    case 0xc3: USES(WRITE, integer);
    case 0xc7: USES(form->operation == 1 ? UPDATE : NONE, 2 * integer);
    case 0xe6: USES(READ, prefix == PF3 ? form->vector / 2 : form->vector);
    }
    USES(READ, packed);
}

static void use_after_0f38(struct Instruction *in, const struct Form *form) {
    static const u8 widening[] = {2, 4, 8, 2, 4, 2};
    u8 op = in->opcode, integer = form->is_wide ? 8 : 4;
    switch (op) {
    case 0x90 ... 0x93:
    case 0xa0 ... 0xa3:
    case 0xc6 ... 0xc7: return; /* gathers and scatters */
    case 0x78: USES(READ, 1);
    case 0x79: USES(READ, 2);
    case 0x18:
    case 0x58: USES(READ, 4);
    case 0x19:
    case 0x59: USES(READ, 8);
    case 0x1a:
    case 0x5a: USES(READ, 16);
    case 0x1b:
    case 0x5b: USES(READ, 32);
    case 0x13: USES(READ, form->vector / 2);
    case 0x20 ... 0x25:
    case 0x30 ... 0x35: USES(form->prefix == PF3 ? WRITE : READ, form->vector / widening[op & 7]);
    case 0x2e ... 0x2f:
    case 0x63:
    case 0x8a ... 0x8b:
    case 0x8e: in->is_masked = true; USES(WRITE, form->vector);
    case 0xf0: USES(READ, form->prefix == PF2 ? 1 : form->word);
    case 0xf1: USES(form->prefix == PF2 ? READ : WRITE, form->word);
    case 0xf2 ... 0xf7: USES(READ, integer);
    }
    bool is_scalar_fma = IN(op, 0x99, 0xbf) && (op & 9) == 9;
    USES(READ, is_scalar_fma ? integer : form->vector);
}

static void use_after_0f3a(struct Instruction *in, const struct Form *form) {
    u8 integer = form->is_wide ? 8 : 4;
    switch (in->opcode) {
    case 0x14: USES(WRITE, 1);
    case 0x15: USES(WRITE, 2);
    case 0x16 ... 0x17: USES(WRITE, integer);
    case 0x19:
    case 0x39: USES(WRITE, 16);
    case 0x1b:
    case 0x3b: USES(WRITE, 32);
    case 0x1d: USES(WRITE, form->vector / 2);
    case 0x20: USES(READ, 1);
    case 0x0a:
    case 0x21: USES(READ, 4);
    case 0x0b: USES(READ, 8);
    case 0x22:
    case 0xf0: USES(READ, integer);
    case 0x18:
    case 0x38: USES(READ, 16);
    case 0x1a:
    case 0x3a: USES(READ, 32);
    }
    USES(READ, form->vector);
}

/* Reads the prefixes and the opcode, and returns the offset of the next byte. */
static u8 read_opcode(const u8 *code, struct Instruction *in, struct Form *form) {
    u8 at = 0;
    for (;; at++) {
        u8 byte = code[at];
        if (IN(byte, 0x40, 0x4f)) {
            in->rex = byte & 15, in->extension_at = at + 1;
        } else if (byte == 0x66) {
            in->is_narrow = true, form->prefix = form->prefix ?: P66;
        } else if (byte == 0xf2 || byte == 0xf3) {
            in->is_repeated = true, form->prefix = byte == 0xf3 ? PF3 : PF2;
        } else if (byte == 0xf0) {
            form->is_locked = true;
        } else if (byte == 0x67) {
            in->is_short_address = true;
        } else if (byte == 0x64 || byte == 0x65) {
            in->is_segmented = true;
        } else if ((byte & 0xe7) != 0x26) {
            break;
        }
    }
    u8 first = code[at++];
    form->vector = 16;
    if (first == 0xc5 || first == 0xc4 || first == 0x62) {
        in->is_vex = true, in->map = 1;
        if (first != 0xc5) {
            in->map = code[at] & 7, in->extension_at = at + 1;
            in->rex = (~code[at] >> 5 & 7) | (code[at + 1] >> 4 & 8);
            at++;
        }
        in->second = ~code[at] >> 3 & 15, form->prefix = code[at] & 3;
        form->vector = 16 << (code[at++] >> 2 & 1);
        if ((form->is_evex = first == 0x62)) {
            form->is_broadcast = code[at] & 16, in->is_masked = code[at] & 7;
            form->vector = 16 << MIN(code[at] >> 5 & 3, 2);
            at++;
        }
        first = code[at++];
    } else if (first == 0x0f) {
        in->map = 1, first = code[at++];
        if (first == 0x38 || first == 0x3a) in->map = first == 0x38 ? 2 : 3, first = code[at++];
    }
    in->opcode = first;
    form->is_wide = in->rex & 8;
    form->word = form->is_wide ? 8 : in->is_narrow ? 2 : 4;
    return at;
}

static int32_t signed_at(const u8 *code, u8 size) {
    return size == 1 ? (int8_t)*code : size == 4 ? *(const int32_t *)code : 0;
}

void decode(u64 pc, struct Instruction *in) {
    const u8 *code = (const u8 *)pc;
    struct Form form = {0};
    *in = (struct Instruction){0};
    u8 at = read_opcode(code, in, &form), displacement = 0;
    if (has_modrm(in->map, in->opcode)) {
        u8 modrm = code[in->modrm_at = at++], mode = modrm >> 6, base = modrm & 7;
        form.operation = modrm >> 3 & 7;
        if ((in->has_memory = mode < 3)) {
            in->is_relative = mode == 0 && base == 5;
            if (base == 4) in->is_on_stack = (base = code[at++] & 7) == 4 && !(in->rex & 1);
            displacement = mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0;
            in->displacement = signed_at(code + at, displacement);
            at += displacement;
        }
    }
    in->immediate_at = at;
    in->length = at + immediate_size(in, &form);
    in->flow = flow_of(in, &form);
    if (in->is_relative) in->target = pc + in->length + in->displacement;
    if (IN(in->flow, JUMP, CALL))
        in->target = pc + in->length + signed_at(code + at, in->length - at);
    if (in->flow == STRING) in->width = in->opcode & 1 ? form.word : 1;
    if (!in->has_memory) return;
    if (in->map == 0) use_of_one_byte(in, &form);
    else if (in->map == 1) use_after_0f(in, &form);
    else if (in->map == 3) use_after_0f3a(in, &form);
    else use_after_0f38(in, &form);
    if (in->map == 1 && (in->opcode & 0xe7) == 0xa3)
        in->bit_register = 1 + (form.operation | (in->rex & 4) << 1);
    if (form.is_locked) in->use = ATOMIC;
    if (form.is_broadcast) in->width = form.is_wide ? 8 : 4;
    if (form.is_evex && displacement == 1) in->displacement *= in->width;
}

/* For the tests. */
EXPORT u32 ptxstress_decode(u64 pc) {
    struct Instruction in;
    decode(pc, &in);
    return in.length | in.use << 8 | in.width << 16 | in.flow << 24;
}
