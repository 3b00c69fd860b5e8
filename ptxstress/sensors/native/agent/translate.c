/* The translator, and its cache: copies of the program's blocks, with a check before each access.
 *
 * A translation changes no register, flag or stack slot that the program still needs. Return
 * addresses on the stack are the program's own, so exceptions and backtraces still work.
 *
 * A compiler runs far more code than the processor's caches and branch predictors hold. So
 * translations are short and their usual path takes no jump; call-outs go in a separate, cold area.
 * Calls and returns stay real `call` and `ret`, which are predicted even on first use.
 *
 * The cache is shared with the process's snapshots, of which only one runs at a time. So each block
 * is translated once for all the schedules of a search.
 */
#include "agent.h"

#include <sys/mman.h>
#include <sys/syscall.h>

#define ARCH_SET_GS 0x1001
#define HUGE_PAGE (2ull << 20)
#define COLLAPSE 25 /* for madvise; kernels before 6.1 refuse it, which only costs time */
#define HOT_BYTES (384u << 20)
#define COLD_BYTES (192u << 20)
#define MOST_SITES (12u << 20)
#define BLOCK_BUCKETS (1u << 18)
#define MOST_BLOCKS (4u << 20)
#define MOST_LITERALS (2u << 20)
#define LONGEST_BLOCK 128
#define LONGEST_INSTRUCTION 15
#define ANY_RETURN 32 /* offset in `cold` of the lookup for returns that miss in `returns` */

struct Cache {
    u32 hot_used, cold_used, site_count, exit_count, block_count, literal_count;
    u32 hot_collapsed; /* the `hot_used` at which use_huge_pages last did its work */
    bool checks_stacks; /* check rsp-relative accesses; off until part of a stack is published */
    u64 lookup[65536]; /* by a target's low 16 bits: a chain of code that compares all of it */
    u64 returns[65536]; /* by a return address's low 16 bits: the code after the latest such call */
    u32 block_buckets[BLOCK_BUCKETS];
    struct {
        u64 pc;
        u32 code, next;
    } blocks[MOST_BLOCKS];
    u64 literals[MOST_LITERALS];
    struct Site sites[MOST_SITES]; /* instructions from the start, in order; exits from the end */
    u8 hot[HOT_BYTES], cold[COLD_BYTES];
};

/* Offsets from the base of the segment gs. */
#define CACHE_AT HUGE_PAGE
#define PASSES_AT (1ull << 30)
#define LOOKUP_AT (CACHE_AT + offsetof(struct Cache, lookup))
#define RETURNS_AT (CACHE_AT + offsetof(struct Cache, returns))
#define CACHE_BYTES ROUND_UP(sizeof(struct Cache), PAGE)
_Static_assert(CACHE_AT + CACHE_BYTES <= PASSES_AT, "the cache must end before the passes");

enum Register { RAX, RCX, RBX = 3, RSI = 6, RDI };
enum Opcode { STORE = 0x89, LOAD = 0x8b, LEA = 0x8d };

struct Scratch *scratch;
struct Site *sites;
u8 *passes;
static struct Cache *cache;
static i64 shared_file = -1;
static struct Map stand_ins, deaths;
static u8 *out;

void call_out(void);

/* ---- Writing code ---- */

#define EMIT(...) emit((const u8[]){__VA_ARGS__}, sizeof (const u8[]){__VA_ARGS__})
#define FIELD(name) offsetof(struct Scratch, name)

static void emit(const u8 *bytes, u64 count) {
    while (count--) *out++ = *bytes++;
}
static void emit32(u32 value) { *(u32 *)out = value, out += 4; }
static void emit64(u64 value) { *(u64 *)out = value, out += 8; }
static void emit_distance(const u8 *to) { emit32((u32)(to - (out + 4))); }
static u32 offset_of(const u8 *code) { return (u32)(code - cache->hot); }

static void emit_scratch(enum Opcode opcode, enum Register which, u32 field) {
    EMIT(0x48, opcode, which << 3 | 5), emit_distance((const u8 *)scratch + field);
}

/* Emits a store of the 32-bit `value`, at the offset `field` from the base of gs. */
static void emit_set(u32 field, u32 value) {
    EMIT(0xc7, 0x05), emit_distance((const u8 *)scratch + field - sizeof value), emit32(value);
}

static void emit_constant(enum Register which, u64 value) {
    EMIT(0x48 | which >> 3, 0xb8 + (which & 7)), emit64(value);
}

/* `loop` and `jrcxz` branch on rcx without changing the flags, but have only a short range. So they
 * branch into the middle of an 8-byte no-op, whose last five bytes are a `jmp`. The caller emits
 * that jump's distance. If the branch is not taken, the no-op runs. */
enum ShortBranch { UNLESS_RCX_IS_ONE = 0xe2, IF_RCX_IS_ZERO = 0xe3 };
static void emit_branch(enum ShortBranch opcode) { EMIT(opcode, 0x03, 0x0f, 0x1f, 0x84, 0xe9); }

static void emit_call_out(const struct Site *site) {
    emit_set(FIELD(site), (u32)(site - cache->sites));
    EMIT(0x65, 0xff, 0x24, 0x25), emit32(FIELD(call_out));
}

/* Emits `opcode` with the register `which` and the ModRM operand of the instruction at `pc`. */
static void emit_with_operand(enum Opcode opcode, enum Register which, u64 pc,
                              const struct Instruction *in) {
    const u8 *modrm = (const u8 *)pc + in->modrm_at;
    if (in->is_relative) {
        emit_constant(which, in->target);
        if (opcode == LOAD) EMIT(0x48, LOAD, which << 3 | which); /* only ever into rax */
        return;
    }
    if (in->is_segmented) EMIT(0x64);
    if (in->is_short_address && in->has_memory) EMIT(0x67);
    EMIT(0x48 | which >> 3 << 2 | (in->rex & 3), opcode);
    which &= 7;
    if (in->is_vex && *modrm >> 6 == 1) { /* EVEX scales a displacement of one byte */
        EMIT(0x80 | which << 3 | (*modrm & 7));
        if ((*modrm & 7) == 4) EMIT(modrm[1]);
        return emit32(in->displacement);
    }
    EMIT((*modrm & 0xc7) | which << 3);
    emit(modrm + 1, in->immediate_at - in->modrm_at - 1);
}

static void emit_address(const struct Site *site, const struct Instruction *in) {
    emit_scratch(STORE, RCX, FIELD(rcx));
    emit_with_operand(LEA, RCX, site->pc, in);
    emit_scratch(STORE, RCX, FIELD(address));
}

/* Emits a call-out in the cold area, and here the distance to it, which completes a jump. If
 * `access` is given, the cold code first computes the address of that access. */
static void emit_distance_to_call_out(const struct Site *site, const struct Instruction *access) {
    emit_distance(cache->cold + cache->cold_used);
    u8 *hot = out;
    out = cache->cold + cache->cold_used;
    if (access) emit_address(site, access);
    emit_call_out(site);
    cache->cold_used = (u32)(out - cache->cold);
    out = hot;
}

/* The check for where the flags are live. None of its instructions changes them. */
static void emit_careful_check(const struct Site *site, const struct Instruction *in) {
    emit_address(site, in);
    EMIT(LOAD, 0x0d), emit_distance((const u8 *)&scratch->address + 2); /* ecx = address >> 16 */
    EMIT(0x65, 0x0f, 0xb6, 0x0c, 0x4d), emit32(PASSES_AT + (in->use != READ)); /* ecx = its pass */
    emit_branch(IF_RCX_IS_ZERO), emit_distance_to_call_out(site, NULL);
    emit_scratch(LOAD, RCX, FIELD(rcx));
}

static void emit_quick_check(const struct Site *site, const struct Instruction *in, u16 unneeded) {
    enum Register which = unneeded ? __builtin_ctz(unneeded) : RCX;
    if (!unneeded) emit_scratch(STORE, RCX, FIELD(rcx));
    emit_with_operand(LEA, which, site->pc, in);
    EMIT(0x48 | which >> 3, 0xc1, 0xe8 | (which & 7), 16); /* shr */
    EMIT(0x65, 0x40 | which >> 3 << 1, 0x80, 0x3c, 0x45 | (which & 7) << 3); /* cmp its pass, 0 */
    emit32(PASSES_AT + (in->use != READ)), EMIT(0);
    if (!unneeded) emit_scratch(LOAD, RCX, FIELD(rcx));
    EMIT(0x0f, 0x84), emit_distance_to_call_out(site, in); /* je */
}

/* Emits the inline check, which calls out unless the operand's granule has a pass. */
static void emit_check(struct Site *site, const struct Instruction *in) {
    struct Unneeded unneeded = unneeded_at(site->pc);
    if (unneeded.flags) emit_quick_check(site, in, unneeded.registers);
    else emit_careful_check(site, in);
    site->resume = offset_of(out);
}

/* Copies the instruction. A RIP-relative operand is rewritten to go through a spare register. */
static void emit_copy(u64 pc, const struct Instruction *in) {
    const u8 *code = (const u8 *)pc;
    if (!in->is_relative) return emit(code, in->length);
    u8 modrm = code[in->modrm_at], first = modrm >> 3 & 7, second = in->second & 7;
    if (in->map == 0 && in->opcode == LEA && in->rex & 8) {
        EMIT(0x48 | (in->rex >> 2 & 1), 0xb8 + first);
        return emit64(in->target);
    }
    enum Register spare = first != RSI && second != RSI   ? RSI
                          : first != RDI && second != RDI ? RDI
                                                          : RBX;
    emit_scratch(STORE, spare, FIELD(spare));
    emit_constant(spare, in->target);
    u8 *start = out;
    emit(code, in->modrm_at);
    if (in->extension_at && in->is_vex) start[in->extension_at - 1] |= 0x20;
    else if (in->extension_at) start[in->extension_at - 1] &= ~1;
    EMIT(first << 3 | spare);
    emit(code + in->immediate_at, in->length - in->immediate_at);
    emit_scratch(LOAD, spare, FIELD(spare));
}

static u8 *block_for(u64 pc) {
    u32 number = cache->block_buckets[mix(0, pc) % BLOCK_BUCKETS];
    while (number && cache->blocks[number].pc != pc) number = cache->blocks[number].next;
    return number ? cache->hot + cache->blocks[number].code : NULL;
}

/* Emits the distance to the translation of `pc`. If there is none yet, the jump goes to a call-out,
 * which translates `pc` and patches the jump. */
static void emit_exit(u64 pc) {
    u8 *block = block_for(pc);
    if (block) return emit_distance(block);
    struct Site *site = &cache->sites[MOST_SITES - ++cache->exit_count];
    *site = (struct Site){.pc = pc, .kind = AT_EXIT, .resume = offset_of(out)};
    emit_distance_to_call_out(site, NULL);
}

static void emit_jump(u64 pc) { EMIT(0xe9), emit_exit(pc); }

static void emit_save_for_lookup(void) {
    emit_scratch(STORE, RCX, FIELD(rcx));
    emit_scratch(STORE, RAX, FIELD(rax));
}

/* Emits a jump to the translation of the address in rax. */
static void emit_lookup(void) { EMIT(0x0f, 0xb7, 0xc8, 0x65, 0xff, 0x24, 0xcd), emit32(LOOKUP_AT); }

/* Emits a push of a 64-bit return address. It is read from a literal, so that it takes one
 * store. */
static void emit_push(u64 value) {
    u64 *literal = &cache->literals[cache->literal_count++];
    *literal = value;
    EMIT(0xff, 0x35), emit_distance((const u8 *)literal);
}

/* Emits one link of a lookup chain: fall through if rax is `pc`, and otherwise jump to `other`. */
static void emit_arrival(u64 pc, const u8 *other) {
    emit_constant(RCX, 1 - pc);
    EMIT(0x48, LEA, 0x0c, 0x01), emit_branch(UNLESS_RCX_IS_ONE), emit_distance(other);
    emit_scratch(LOAD, RAX, FIELD(rax));
    emit_scratch(LOAD, RCX, FIELD(rcx));
}

/* A translated call pushes the program's return address, and then makes a real `call` for the sake
 * of the return predictor. The callee's entry drops the address that `call` pushed. That address is
 * also saved in `returns`, from where emit_return pushes it again for a real `ret`. */
static void emit_call(u64 next) {
    const u32 set_bytes = 10, call_bytes = 5;
    emit_push(next);
    emit_set(RETURNS_AT + 8 * (next & 0xffff), (u32)(u64)(out + set_bytes + call_bytes));
    EMIT(0xe8);
}

static void emit_drop(void) { EMIT(0x48, LEA, 0x64, 0x24, 0x08); }

static void emit_return(void) {
    emit_save_for_lookup(), emit_scratch(LOAD, RCX, FIELD(work));
    EMIT(0x48, LEA, 0x49, 0x01), emit_scratch(STORE, RCX, FIELD(work));
    EMIT(0x58, 0x0f, 0xb7, 0xc8, 0x65, 0xff, 0x34, 0xcd), emit32(RETURNS_AT), EMIT(0xc3);
}

/* ---- Translating ---- */

/* Whether this is a PLT stub's jump. Only the loader writes the GOT entry that it reads. */
static bool is_linkage(u64 pc, const struct Instruction *in) {
    return in->flow == JUMP_TO && in->is_relative && *(const u8 *)(pc + in->length) == 0x68;
}

static bool is_checked(u64 pc, const struct Instruction *in) {
    if (in->use == NONE || in->is_segmented || flags_at(pc) & UNSEEN) return false;
    if (!in->is_relative) return !in->is_on_stack || cache->checks_stacks;
    return !(flags_at(in->target) & (in->use == READ ? CONSTANT | UNSEEN : UNSEEN)) &&
           !is_linkage(pc, in);
}

/* Emits code that notes this call in `scratch->caller`. The runtime's accesses are attributed to
 * that caller, or left out if the caller is Python. */
static void emit_caller(const struct Site *site, const struct Instruction *in) {
    u8 flags = flags_at(site->pc);
    u32 number = (u32)(site - cache->sites);
    if (!(flags & PYTHON) && flags & (UNSEEN | RUNTIME)) return;
    if (in->flow != JUMP_TO)
        emit_set(FIELD(caller), number << 8 | (flags & PYTHON ? FOR_PYTHON : 0));
    else if (!(flags & PYTHON))
        EMIT(0x65, 0xc6, 0x04, 0x25, FIELD(caller), 0, 0, 0, 0); /* tail call: clear FOR_PYTHON */
}

/* Returns whether the block goes on. */
static bool translate_instruction(u64 pc, const struct Instruction *in) {
    u64 next = pc + in->length;
    struct Site *site = &cache->sites[cache->site_count++];
    *site = (struct Site){.pc = pc,
                          .code = offset_of(out),
                          .kind = AT_PLAIN,
                          .use = in->use,
                          .width = in->width,
                          .opcode = in->opcode,
                          .bit_register = in->bit_register,
                          .is_repeated = in->is_repeated,
                          .is_masked = in->is_masked,
                          .is_runtime = flags_at(pc) & RUNTIME};
    if (is_checked(pc, in)) {
        site->kind = AT_ACCESS, site->only_counts = only_counts(pc, in);
        if (keeps_an_extreme(pc, in)) site->use = ATOMIC, site->only_counts = true;
        emit_check(site, in);
    }
    if (is_a_fence(pc, in)) emit_set(FIELD(has_fenced), true);
    if (reads_cycles(pc, in)) return site->kind = AT_CYCLES, emit_call_out(site), false;
    switch ((enum Flow)in->flow) {
    case STRING:
    case GATHER:
    case PAUSE:
        if (in->flow == PAUSE || !(flags_at(pc) & UNSEEN)) {
            site->kind = in->flow == PAUSE ? AT_PAUSE : in->flow == GATHER ? AT_GATHER : AT_STRING;
            emit_call_out(site);
            site->resume = offset_of(out);
        }
        __attribute__((fallthrough));
    case NEXT: emit_copy(pc, in); return true;
    case BRANCH: EMIT(0x0f, 0x80 | (in->opcode & 15)), emit_exit(in->target); return true;
    case SHORT_BRANCH:
        emit((const u8 *)pc, in->length - 1), EMIT(0x02, 0xeb, 0x05), emit_jump(in->target);
        return true;
    case CALL:
        emit_caller(site, in), emit_call(next), emit_exit(in->target | FOR_A_CALL);
        emit_arrival(next, cache->cold + ANY_RETURN);
        return true;
    case JUMP: emit_jump(in->target); return false;
    case CALL_TO:
    case JUMP_TO:
        emit_caller(site, in), emit_save_for_lookup(), emit_with_operand(LOAD, RAX, pc, in);
        if (in->flow == CALL_TO) {
            emit_call(next), emit32(0);
            u8 *after_call = out;
            emit_arrival(next, cache->cold + ANY_RETURN), emit_jump(next);
            ((u32 *)after_call)[-1] = (u32)(out - after_call), emit_drop();
        }
        emit_lookup();
        return false;
    case RETURN: emit_return(); return false;
    case SYSTEM:
    case UNKNOWN: site->kind = in->flow == SYSTEM ? AT_SYSTEM : AT_UNKNOWN; emit_call_out(site);
    }
    return false;
}

static void translate_block(u64 pc) {
    struct Instruction in = {0};
    for (int count = 0;; count++, pc += in.length) {
        /* The next page may hold no code, so it is not read until the program gets there. */
        bool may_be_past_the_end =
            (pc + (in.flow == CALL) * LONGEST_INSTRUCTION) / PAGE != (pc - in.length) / PAGE;
        if (count && (count == LONGEST_BLOCK || may_be_past_the_end || block_for(pc)))
            return emit_jump(pc);
        decode(pc, &in);
        page_flags[pc / PAGE] |= flags_at(pc) & TRANSLATED ? 0 : TRANSLATED;
        if (!translate_instruction(pc, &in)) return;
    }
}

static bool is_nearly_full(void) {
    const u32 margin = 1 << 16;
    return cache->hot_used > HOT_BYTES - margin || cache->cold_used > COLD_BYTES - margin ||
           cache->site_count + cache->exit_count > MOST_SITES - margin ||
           cache->block_count > MOST_BLOCKS - margin ||
           cache->literal_count > MOST_LITERALS - margin;
}

/* Ends a call's entry or a lookup's link by jumping to the block for `pc`. If that block is new, it
 * is translated right here, so no jump is needed. */
static void emit_way_to(u64 pc) {
    u8 *block = block_for(pc);
    if (block) EMIT(0xe9), emit_distance(block);
    cache->hot_used = offset_of(out);
    code_for(pc);
}

u64 code_for(u64 pc) {
    u8 *code = block_for(pc);
    if (code) return (u64)code;
    if (is_nearly_full()) give_up(NO_RESOURCES);
    code = out = cache->hot + cache->hot_used;
    if (pc & FOR_A_CALL) {
        emit_drop(), emit_way_to(pc & ~FOR_A_CALL);
    } else {
        if (are_deaths_watched_at(pc) || flags_at(pc) & REMAPPED) {
            enum SiteKind kind = flags_at(pc) & REMAPPED ? AT_FETCH : AT_DEATH;
            struct Site *site = &cache->sites[cache->site_count++];
            *site = (struct Site){.pc = pc, .code = offset_of(out), .kind = kind};
            emit_call_out(site);
            site->resume = offset_of(out);
        }
        translate_block(map_value(&stand_ins, pc) ?: pc & ~ORIGINAL);
        cache->hot_used = offset_of(out);
    }
    u32 *bucket = &cache->block_buckets[mix(0, pc) % BLOCK_BUCKETS], number = ++cache->block_count;
    cache->blocks[number].pc = pc, cache->blocks[number].code = offset_of(code);
    cache->blocks[number].next = *bucket, *bucket = number;
    return (u64)code;
}

u64 link_exit(const struct Site *site) {
    u64 code = code_for(site->pc);
    out = cache->hot + site->resume;
    emit_distance((const u8 *)code);
    return code;
}

/* Adds `pc` at the head of its lookup chain, and returns its translation. */
u64 link_lookup(u64 pc) {
    u64 *chain = &cache->lookup[pc & 0xffff];
    u8 *start = out = cache->hot + cache->hot_used;
    emit_arrival(pc, (const u8 *)*chain), emit_way_to(pc);
    *chain = (u64)start;
    return code_for(pc);
}

u64 code_after(const struct Site *site) { return (u64)(cache->hot + site->resume); }

u64 pc_of(u64 code) {
    u64 offset = code - (u64)cache->hot;
    if (offset >= cache->hot_used) return 0;
    u32 low = 1, high = cache->site_count;
    while (high - low > 1) {
        u32 middle = low + (high - low) / 2;
        if (cache->sites[middle].code <= offset) low = middle;
        else high = middle;
    }
    return cache->sites[low].pc;
}

void redirect(u64 pc, void *stand_in) { *map_entry(&stand_ins, pc) = (u64)stand_in; }

void watch_deaths_at(u64 pc) {
    if (pc) *map_entry(&deaths, pc) = true;
}

bool are_deaths_watched_at(u64 pc) { return map_value(&deaths, pc); }

/* ---- The cache as a whole ---- */

static bool map_cache(u64 flags, i64 file) {
    u64 everything = PROT_READ | PROT_WRITE | PROT_EXEC;
    return !failed(
        KERNEL(SYS_mmap, cache, CACHE_BYTES, everything, flags | MAP_FIXED | MAP_NORESERVE, file));
}

static void close_shared_file(void) {
    KERNEL(SYS_close, shared_file);
    shared_file = -1;
}

static void empty_cache(bool checks_stacks) {
    memset(cache, 0, offsetof(struct Cache, blocks));
    cache->checks_stacks = checks_stacks;
    cache->sites[cache->site_count++].kind = AT_LOOKUP;
    out = cache->cold;
    emit_call_out(&cache->sites[0]);
    out = cache->cold + ANY_RETURN, emit_lookup();
    cache->cold_used = (u32)(out - cache->cold);
    for (u64 n = 0; n < COUNT(cache->lookup); n++)
        cache->lookup[n] = (u64)cache->cold, cache->returns[n] = (u64)cache->cold + ANY_RETURN;
    scratch->caller &= FOR_PYTHON;
    for (u32 n = 0; n < thread_count; n++) threads[n].caller &= FOR_PYTHON;
}

/* This and check_stacks_too discard all translations. That is only safe in a system call, after
 * which a thread resumes from its address in the program and not in the cache. The waiting
 * snapshots that share the cache are all in a system call too. */
void forget_translations(void) {
    bool checks_stacks = cache->checks_stacks;
    if (shared_file >= 0) close_shared_file();
    if (!map_cache(MAP_PRIVATE | MAP_ANONYMOUS, -1)) give_up(NO_RESOURCES);
    empty_cache(checks_stacks);
}

void check_stacks_too(void) {
    if (!cache->checks_stacks) empty_cache(true);
}

static bool save(const void *start, u64 size) {
    u64 offset = (const u8 *)start - (const u8 *)cache;
    return KERNEL(SYS_pwrite64, shared_file, start, size, offset) == (i64)size;
}

static void collapse(const void *start, const void *end) {
    u64 first = (u64)start & -HUGE_PAGE;
    KERNEL(SYS_madvise, first, ROUND_UP((u64)end, HUGE_PAGE) - first, COLLAPSE);
}

/* A fork does not inherit the page tables of a shared mapping, so each snapshot faults the cache in
 * again. With huge pages that takes a few faults and not thousands. */
static void use_huge_pages(void) {
    if (cache->hot_used - cache->hot_collapsed < HUGE_PAGE / 8) return;
    cache->hot_collapsed = cache->hot_used;
    collapse(cache, &cache->blocks[cache->block_count]);
    collapse(cache->literals, &cache->literals[cache->literal_count]);
    collapse(cache->sites, &cache->sites[cache->site_count]);
    collapse(cache->hot, cache->hot + cache->hot_used);
    collapse(cache->cold, cache->cold + cache->cold_used);
}

void share_cache(void) {
    if (shared_file >= 0) return use_huge_pages();
    cache->hot_collapsed = 0;
    shared_file = KERNEL(SYS_memfd_create, "ptxstress", 1 /* MFD_CLOEXEC */);
    const struct Site *exits = &cache->sites[MOST_SITES - cache->exit_count];
    bool is_saved = !failed(KERNEL(SYS_ftruncate, shared_file, CACHE_BYTES)) &&
                    save(cache, (u8 *)&cache->blocks[cache->block_count + 1] - (u8 *)cache) &&
                    save(cache->literals, cache->literal_count * sizeof *cache->literals) &&
                    save(cache->sites, cache->site_count * sizeof *exits) &&
                    save(exits, cache->exit_count * sizeof *exits) &&
                    save(cache->hot, cache->hot_used) && save(cache->cold, cache->cold_used);
    if (!is_saved || !map_cache(MAP_SHARED, shared_file)) give_up(NO_RESOURCES);
}

/* Makes the cache private. A snapshot that maps new code needs this, since the next may lack it. */
void stop_sharing_cache(void) {
    if (shared_file < 0) return;
    if (!map_cache(MAP_PRIVATE, shared_file)) give_up(NO_RESOURCES);
    close_shared_file();
}

bool start_translating(void) {
    /* A wild pointer can give any 32-bit index into `passes`, and must read a zero there. */
    u8 *room = reserve(0, 2 * PASSES_AT + (2ull << 32));
    /* With this alignment, the upper 32 bits of cache addresses are fixed, so emit_call omits
     * them. */
    u8 *segment = (u8 *)ROUND_UP((u64)room, PASSES_AT);
    if (!room || failed(KERNEL(SYS_arch_prctl, ARCH_SET_GS, segment))) return false;
    scratch = (struct Scratch *)segment, scratch->call_out = (u64)call_out;
    cache = (struct Cache *)(segment + CACHE_AT), sites = cache->sites,
    passes = segment + PASSES_AT;
    return map_cache(MAP_PRIVATE | MAP_ANONYMOUS, -1) && (empty_cache(false), true);
}
