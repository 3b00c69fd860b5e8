/* The agent traces a compiler from inside its process, and forces the order of its threads.
 *
 * It is a dynamic binary translator. Each block of the program's code is copied into a cache and
 * run there, with an inline check before each memory access (translate.c). An access to the running
 * compile's own memory passes the check. Any other access, and every system call, jumps into the
 * agent. That jump is a *call-out*. The agent logs the access and may preempt the thread (log.c).
 *
 * All threads take turns on one kernel thread (threads.c). That makes a schedule exact on any
 * number of cores, shows a deadlock as soon as nothing can run, and lets a fork keep every thread,
 * so a process can be copied in any state. Such a copy is a *snapshot*.
 *
 * Two kinds of code live here. Call-out handlers run natively on the agent's own stack, between two
 * instructions of the program, so they may use neither vector registers nor the C library.
 * *Stand-ins* (heap.c, stand_ins.c) replace functions of the C library. They run translated like
 * the rest of the program, but their accesses are not checked.
 *
 * Other terms:
 *   parent   The ptxstress process that runs the search.
 *   harness  The Python code that calls the compiler in this process (../harness.py). A user's
 *            unchanged program has none, and gets the agent by LD_PRELOAD (preload.c, program.c).
 *   keeper   The process that serves the private view of the file system (files.c).
 *   phase    One compile on its own, or the compiles that one schedule runs side by side.
 *   job      One compile of a phase, numbered from 1.
 *   step     One preemption that a schedule asks for.
 *   gate     Where a thread waits until a phase gives it a job.
 *   pass     A byte that lets accesses to one granule through the inline check.
 *   runtime  The C and C++ libraries.
 *   set-up   Code that runs once, under pthread_once or the guard of a C++ static.
 *   cell     A word that represents a Python location or a file in the log (python_cells.c).
 *
 * ../wire.py repeats the numbers and structures that Python also needs.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int64_t i64;

#define EXPORT __attribute__((visibility("default")))
#define COUNT(array) (sizeof(array) / sizeof *(array))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define IN(value, low, high) ((value) >= (low) && (value) <= (high))
#define ROUND_UP(value, unit) (((value) + (unit) - 1) & -(u64)(unit))

#define PAGE 4096ull
#define GRANULE 65536ull /* ownership and passes are tracked in units of this size */
#define ADDRESSES (1ull << 47)

/* ---- base.c: what a program without a C library needs ---- */

i64 kernel(u64 number, u64 a, u64 b, u64 c, u64 d, u64 e, u64 f);
#define KERNEL_(number, a, b, c, d, e, f, ...) \
    kernel(number, (u64)(a), (u64)(b), (u64)(c), (u64)(d), (u64)(e), (u64)(f))
#define KERNEL(...) KERNEL_(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
static inline bool failed(i64 result) { return result < 0 && result > -4096; }

void *memcpy(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);
void *reserve(u64 address, u64 size); /* zeroed pages, or null; `address` is only a hint */
void unreserve(void *start, u64 size);
u64 nanoseconds(int clock);
void doze(void);
const char *after(const char *text, const char *start); /* NULL if it does not start so */

/* `hash` is multiplied first, since it may be a raw address. An instruction's and its caller's
 * differ in the same few bits at many places, and would otherwise give the same key there. */
static inline u64 mix(u64 hash, u64 value) {
    hash = (hash * 0xd6e8feb86659fd93 ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

/* A hash map from non-zero keys to values, which default to 0. It starts at one page and grows,
 * because a forked process pays for each page that it touches. */
struct Map {
    struct Pair {
        u64 key, value;
    } *pairs;
    u64 size, used;
};
u64 *map_entry(struct Map *map, u64 key);
u64 map_value(const struct Map *map, u64 key);
void map_clear(struct Map *map);

/* ---- decode.c ---- */

enum Use { NONE, READ, WRITE, UPDATE, ATOMIC }; /* UPDATE reads and writes with no lock prefix */
enum Flow {
    NEXT,
    JUMP,
    BRANCH,
    SHORT_BRANCH,
    CALL,
    JUMP_TO,
    CALL_TO,
    RETURN,
    SYSTEM,
    STRING,
    GATHER, /* or a scatter */
    PAUSE,
    UNKNOWN
};

struct Instruction {
    u8 length, flow, use, width;
    u8 map, opcode; /* `map` is 0 for one-byte opcodes, and 1, 2 or 3 after 0F, 0F38 or 0F3A */
    u8 modrm_at, immediate_at; /* offsets; `modrm_at` is 0 where there is none */
    u8 rex, extension_at; /* the REX bits WRXB; 1 + the offset of the byte that holds B, or 0 */
    u8 second; /* the extra register operand (vvvv) of a VEX or EVEX instruction */
    u8 bit_register; /* for `bt` and its like: 1 + the register that numbers the bit, or 0 */
    bool is_vex, has_memory, is_relative, is_short_address, is_segmented, is_repeated;
    bool is_masked; /* it may leave some bytes of its operand alone */
    bool is_narrow; /* it has the prefix for operands of 16 bits */
    bool is_on_stack; /* its operand is relative to the stack pointer */
    int32_t displacement;
    u64 target; /* the address of a direct branch's target, or of a RIP-relative operand */
};
void decode(u64 pc, struct Instruction *out);

/* ---- counting.c ---- */

bool only_counts(u64 pc, const struct Instruction *instruction);
bool keeps_an_extreme(u64 pc, const struct Instruction *instruction);

/* ---- liveness.c ---- */

struct Unneeded {
    u16 registers; /* one bit for each */
    bool flags;
};
struct Unneeded unneeded_at(u64 pc);
u16 registers_of_operand(const u8 *modrm, const struct Instruction *instruction);

/* ---- translate.c ---- */

/* The layout of the kernel's user_regs_struct, which is what an unwinder reads. */
struct Registers {
    u64 r15, r14, r13, r12, rbp, rbx, r11, r10, r9, r8, rax, rcx, rdx, rsi, rdi;
    u64 unused, rip, cs, flags, rsp;
};

/* What translated code reaches through the segment register gs. call_out.S repeats the offsets. */
struct Scratch {
    u64 rcx, rax, spare, address, padding, call_out, resume;
    u32 site;
    u32 caller; /* the site of the latest call from outside the runtime, shifted left by 8 bits */
    u64 work; /* how many function returns the running thread has made: a measure of its work */
    u32 has_fenced; /* set by each fence, and cleared by count_fences */
};
#define WORK_OF_A_WAIT 1000000 /* the `work` that a sleep or a child process counts as */
#define FOR_PYTHON 1 /* in the low byte of `caller`: that call came from code flagged PYTHON */

enum SiteKind {
    AT_LOOKUP,
    AT_EXIT,
    AT_PLAIN,
    AT_ACCESS,
    AT_STRING,
    AT_GATHER,
    AT_SYSTEM,
    AT_PAUSE,
    AT_CYCLES,
    AT_DEATH,
    AT_FETCH,
    AT_UNKNOWN
};

/* One instruction of the program, or one way out of a block. */
struct Site {
    u64 pc;
    u32 code; /* where its translation starts in the cache */
    u32 resume; /* where to continue after a call-out; for an exit, the jump to patch */
    u8 kind, use, width, opcode;
    u8 bit_register; /* see Instruction */
    bool is_repeated : 1, is_masked : 1, only_counts, is_runtime;
};

extern struct Scratch *scratch;
extern struct Registers cpu;
extern u8 *passes; /* two bytes per granule, for reads and for writes; non-zero means no call-out */

bool start_translating(void);
extern struct Site *sites;
static inline u64 caller_pc(void) { return sites[scratch->caller >> 8].pc; }
u64 code_for(u64 pc);
u64 code_after(const struct Site *site);
u64 link_exit(const struct Site *site);
u64 link_lookup(u64 pc);
u64 pc_of(u64 code); /* the program's address for `code`; 0 if `code` is not in the cache */
void redirect(u64 pc, void *stand_in);
void watch_deaths_at(u64 pc); /* `pc` is the deallocator of a Python type */
bool are_deaths_watched_at(u64 pc);
void forget_translations(void);
void check_stacks_too(void);
void share_cache(void);
void stop_sharing_cache(void);
/* Set in a function's address, this bit calls the real function and not its stand-in. */
#define ORIGINAL (1ull << 62)
/* Set in an address, this bit selects the entry point for direct calls (see emit_call). */
#define FOR_A_CALL (1ull << 61)

/* ---- memory.c: whose memory is it? ---- */

enum PageFlag {
    CONSTANT = 1, /* not writable */
    UNSEEN = 2, /* its data is not watched, and neither are the accesses of its code */
    PYTHON = 4, /* the interpreter, or a library left unwatched; its runtime calls are unseen too */
    RUNTIME = 8, /* the C and C++ libraries, whose accesses count as their caller's */
    TRANSLATED = 16,
    LOADER = 32,
    REMAPPED = 64, /* it is shared, and a compile has changed its protection or its mapping */
    UNRUNNABLE = 128, /* it is REMAPPED, and not executable */
};

#define MOST_THREADS 512
#define JOBS 64 /* a phase's compiles are numbered from 1, and 0 stands for none */
#define LARGEST_PAINTED (16ull << 30)
#define LIBRARY_BYTES (4ull << 30) /* the address space set aside for each library */
#define PYTHONS_HEAP (MOST_THREADS - 1) /* the unwatched slot for Python's allocations */
#define SLOT_BYTES (16ull << 30) /* a slot is one thread's address range: heap, then mappings */

/* Describes one granule of a slot. A span is a run of granules that were allocated together, and
 * its first granule holds the fields for the whole span. */
struct Granule {
    u32 first, next, live, used, phase;
    u16 owner; /* a thread's number plus one; 0 where nobody owns it */
    u8 size_class; /* 0 for a mapping */
    bool is_stack;
};

/* Memory that one compile owns and another was seen to reach, so the owner's accesses are
 * logged. */
struct Published {
    u64 address, size;
    u64 ordinal; /* n for the heap's nth allocation in this phase; 0 for a stack or a mapping */
};

/* What an address is to the running thread. Accesses from OWN_PUBLISHED up are logged. */
enum Standing { HIDDEN, OWN, OWN_PUBLISHED, SHARED };

extern u8 *page_flags;
extern u64 slots;
extern struct Granule *granules;
extern u32 phase, last_unmapped_in;

static inline u8 flags_at(u64 address) {
    return address < ADDRESSES ? page_flags[address / PAGE] : 0;
}
bool start_memory(void);
struct Granule *span_at(u64 address); /* null outside the slots */
void paint(u64 start, u64 size, u8 set, u8 clear); /* sets and clears PageFlags */
bool is_of_this_phase(u64 address); /* true if allocated in this phase, or on a stack */
enum Standing standing_of(u64 address, u64 size, bool is_write);
void note_reached(u64 address, u64 size);
void pass_for_now(u64 address); /* opens the granule's passes until close_passes */
void pass_reads_for_now(u64 address);
void close_passes(void);
void begin_memory_phase(const struct Published *list, u64 count);
bool is_published(u64 address, u64 size);
void set_published(u64 address, u64 ordinal, bool is_live);
i64 map_memory(u64 address, u64 size, u64 protection, u64 flags, u64 file, u64 offset);
void note_protection(u64 address, u64 size, u64 protection);
void note_opened(const char *path);
void add_library(const char *path, u64 base, u64 start, u64 size);
void leave_unwatched(const char *path); /* takes effect when that library is loaded */
bool is_left_unwatched(const char *path);
void expose(u64 start, u64 size, const u64 *lies_at); /* for as long as *lies_at is `start` */
void claim_stack(u64 address, u16 owner);

/* ---- heap.c ---- */

struct Block {
    u64 address, size, ordinal;
};
struct Block block_at(u64 address); /* all zero unless the address is in a live block */
void retire_heaps(void);
void note_escape(void);
bool may_have_escaped(u64 address);
void *allocate(u64 size, u64 alignment, bool is_zeroed);
void *reallocate(void *old, u64 size, u64 from); /* `from` is the address of the call */
void release(void *pointer, u64 from);
u64 usable_size(void *pointer);
extern u64 (*original_usable_size)(void *);

/* ---- threads.c ---- */

#define FIRST_ID 0x30000000 /* above every id that the kernel gives out */
enum State { UNUSED, READY, ON_FUTEX, POLLING, ON_FILE, AT_GATE, FOR_EVER };

#define MOST_HELD 32
#define IS_A_SET_UP (1ull << 63) /* marks an entry of `held` as a set-up's flag, not a lock */
#define MOST_POLLED 8
#define APART (1ll << 20) /* the gap between two compiles' priorities; helper threads fit in it */

/* A place in the code that uses a file. `id` identifies it to a schedule's steps. */
struct FilePoint {
    u64 pc, caller, id;
    u32 hit, operation;
};

struct Thread {
    struct Registers registers;
    u64 fs, signal_mask, work;
    u32 caller, id;
    u32 *id_word; /* zeroed when the thread ends (CLONE_CHILD_CLEARTID) */
    u8 state;
    i64 priority;
    u16 team; /* the thread whose heap it uses: itself, or the compile's thread that it helps */
    u16 job; /* the compile that it works for, or 0 */
    int gate; /* the gate at which it waits for jobs, or 0 */
    u32 quiet; /* non-zero inside a real lock or thread function, whose accesses are not logged */
    u64 futex, bits, deadline;
    u64 wanted_at; /* the address of the call that waits for the lock `wanted` */
    u64 wanted, held[MOST_HELD], held_count, held_hash;
    u32 wanted_hit;
    struct {
        u64 address, value, registers;
    } polled[MOST_POLLED];
    u64 polled_count, impatience, sleeps;
    u64 naps, long_sleeps, slept,
        slept_in; /* number and total length of its sleeps in phase `slept_in` */
    u64 file_wait_began, keeps_turn_until, last_asked, bytes_written;
    struct FilePoint file, resumes_at, waits_at; /* `file` is set only during a file call */
    u8 duty; /* an enum Duty. This and the next three fields are for program.c */
    u16 family; /* n for the first thread's nth child, and for that child's descendants */
    u32 tally_count, born_at;
    u32 preempted_hit, born_in, ended_in; /* `born_in` and `ended_in` are phase numbers */
    bool has_run, was_preempted, owes_a_switch, has_stale_value, was_fetching;
    bool is_left_alone; /* the schedule no longer preempts it */
    u64 stale_value;
    void (*initialiser)(void);
    void *once;
    struct {
        u64 pc, caller; /* the bytecode instruction that it is running, or 0 */
        u64 point; /* the last place at which the interpreter could have switched threads */
        u64 guesses_below; /* unseen reads are guessed once it holds fewer locks than this */
        u32 guessed_in; /* the phase of the latest guess */
        u32 hit, depth;
        bool is_spinning;
        bool is_in_a_call; /* of a native function, from code that is traced */
    } python;
};

extern struct Thread threads[MOST_THREADS], *current;
extern u32 thread_count;
extern u64 work_of_the_phase;
extern bool has_children, is_only_thread; /* the second: only one thread can run in this phase */
extern bool is_gil_wanted, has_polled;
static inline u16 number_of(const struct Thread *thread) { return (u16)(thread - threads); }

bool start_threads(void);
i64 new_thread(u64 flags, u64 stack, u32 *parents_word, u32 *childs_word, u64 fs);
void end_thread(void);
void keep_only_this_thread(void);
void wait_as(enum State state);
u64 wake_futex(u64 address, u64 count, u64 bits);
void retry_files(void);
void retry_waits(void);
void account_work(void);
void preempt(u64 delay); /* for so many of each other thread's turns; with 0, behind them all */
void reschedule(void);
void note_polling(u64 address);
void note_sleep(u64 length);
void note_waiting(u64 weight);
bool note_change(u64 address);
void let_others_run(void);
void wake_spinning_python(void);
void open_gates(const int *gates, u64 count, bool has_jobs);
void open_all_gates(void);
bool reach_gate(int gate);
void keep_private(const struct Published *list, u64 count);
#define A_PAUSE 2000 /* weights for note_waiting: a pause instruction, and a sleep or a yield */
#define A_SLEEP 16000

/* ---- log.c ---- */

/* Continues enum Use. */
enum Kind {
    ACQUIRE = ATOMIC + 1,
    SHARE,
    RELEASE,
    TRY_FAILED,
    ONCE_BEGIN,
    ONCE_PASSED,
    WAIT,
    SIGNAL,
    BLOCKED,
    SWITCH,
    CONTENTS,
    INHERITED,
    UNMATCHED,
    POINT,
};
enum EventFlag {
    IS_OWN = 1,
    ONLY_COUNTS = 2,
    IS_TRY = 4,
    IS_FREE = 8,
    IS_AFTER_WAIT = 16,
    IS_GUARD = 32,
    IS_FILE = 64,
    FOLLOWS_UNSEEN = 128
};

/* One access to at most one aligned word, or one operation on a lock. */
struct Event {
    u64 pc, caller, address, before, after;
    u64 root; /* for the heap, the global through which it was reached; for a cell, its state */
    u64 point; /* for Python or a file, where to preempt. `hit` then counts visits to that point */
    u32 hit, repeats; /* it is the instruction's nth access; how many like it were only counted */
    u16 thread, team;
    u8 job;
    u8 fences; /* the count_fences. In a report, whether one came since the event before */
    u8 kind, flags, size, boundaries;
    u16 locks; /* a hash of the locks held */
    u32 offset; /* from the start of the instruction's access. For a file, the operation. For a
                   lock's first ACQUIRE in a lone compile, the total time for which it was held */
};

/* WITHIN is between an UPDATE's read and its write. For BUFFERED, see store_buffer.c. */
enum Moment { BEFORE, WITHIN, AFTER, BUFFERED };

/* Where a schedule preempts the running thread. */
struct Step {
    u64 pc, caller, address, size, hit, moment;
};

struct Plan {
    struct Step *steps;
    u64 step_count, is_repeating; /* if repeating, every hit of any step preempts */
    struct Published *published;
    u64 published_count;
    struct Published *private;
    u64 private_count;
    u64 *written; /* the locations that other compiles are known to write */
    u64 written_count;
    u64 is_recorded, is_alone, milliseconds; /* `is_alone`: the phase has only one compile */
    u64 halts; /* end the process at the last step, and save its stacks in the report */
    u64 is_paired; /* the other compile is in another process, so only files are logged */
    u64 lists_points; /* log the first passes of each of Python's switch points */
    u64 omits_accesses; /* take the steps, but report no events: only the outputs are wanted */
    u64 seed; /* if not 0, each step has a random delay */
};

bool start_log(void);
void begin_phase(const struct Plan *plan);
void end_phase(void);
bool settle(void); /* true if a thread was woken */
bool pays_a_switch(void);
bool is_one_more_read(u32 site, u64 address, u64 size);
bool on_access(u64 pc, u64 address, u64 size, enum Use use, u8 flags); /* false if preempted */
void on_taking_pages(u64 pc, u64 start, u64 size, enum Use least);
bool before_operation(u64 pc, u64 object, enum Kind kind); /* false if preempted */
bool is_under_a_lock(void);
bool is_in_a_set_up(void);
void leave_set_ups(void);
void on_operation(u64 pc, u64 object, enum Kind kind, u8 flags);
void on_python_access(u64 cell, enum Use use, u8 flags);
void on_python_mark(u64 cell, u64 key);
bool is_python_step_due(u64 part); /* `part` is 0, or tells apart the places inside one call */
void take_python_step(void);
void on_job_end(void);
void on_long_sleep(void);
void note_wait_for_python(void);
void note_timed_wait(void);
void note_outside(u64 what);
bool are_files_watched(void);
bool is_file_step_due(void);
void take_file_step(void);
void on_file_access(u64 cell, enum Use use, u8 flags);
bool yields_to_other_process(bool is_for_a_lock);
bool is_alone(void);
void stop_logging(void);
u64 busiest_code(void);
u64 object_at(u64 address); /* identifies the heap block or mapping at `address`; 0 if none */
u64 bytes_at(u64 address, u64 size); /* the bytes must lie within one aligned word */
u64 root_of(u64 address);

/* ---- store_buffer.c ---- */

#define MOST_BUFFERED 56 /* about as many stores as a real buffer holds */

bool is_a_fence(u64 pc, const struct Instruction *instruction);
u8 count_fences(void); /* a count that wraps round. It also empties the buffer after a fence */
void buffer_store(u64 address, u64 size); /* call it before the store happens */
void withhold_stores(void);
void resume_stores(bool has_switched); /* call it whenever the scheduler has chosen a thread */
void fence_by_system_call(void); /* the call or request that is in `cpu` */

/* ---- clock.c ---- */

#define SECOND 1000000000ull

i64 shift_of(int clock);
u64 seen_time(u64 from, int clock, u64 real); /* in nanoseconds */
void start_clocks(void);
bool reads_cycles(u64 pc, const struct Instruction *instruction);
void on_reading_cycles(const struct Site *site);
i64 set_timer(void); /* makes the system call that is in `cpu` */
void shift_file_dates(u64 call); /* in the result of that call, which is one of the `stat` family */

/* ---- python_*.c ---- */

#define IN_PYTHON (1ull << 62) /* marks a `pc` as the id of a bytecode instruction */

u64 python_location(u64 hash, bool is_lasting);
bool is_a_cell(u64 address);
EXPORT u64 ptxstress_process_location(const char *name);
u64 address_of(u64 location);
u64 location_of(u64 address);
void resolve_cell(struct Event *event);
void note_process_read(const char *name);
void on_python_death(u64 object);
u64 python_stack(const struct Thread *thread, u64 *pcs, u64 most);
u64 python_stack_hash(u64 frames);

/* ---- files.c ---- */

#define MOST_DESCRIPTORS 1024

enum FileCallKind { TAKES_A_PATH = 1, TAKES_A_DESCRIPTOR };

/* The keeper's description of one system call on files. */
struct FileCall {
    u64 spawning_job; /* written by the agent: the job to which the next new process belongs */
    u64 sixth_argument; /* likewise: what the mark has replaced, for the keeper to put back */
    u64 operation, lock, lock_state, count;
    struct FileAccess {
        u64 location, state, use, before, after, only_counts;
    } accesses[64];
};

bool before_file_call(u64 pc); /* false if preempted */
i64 marked_call(u64 number, u64 a, u64 b, u64 c, u64 d, u64 e, u64 f);
i64 try_flock(u64 descriptor, u64 operation);
void note_unlocked(u64 descriptor);
void before_spawning(u64 pc);
void after_spawning(void);
bool serve_children(void);
void free_children(u64 served_jobs, bool is_for_good);
void share_a_core(void);
i64 tell_cores(u64 size, void *mask);
u64 file_cell(u64 location, u64 state);
void on_file(const struct FileAccess *access);

/* ---- program.c and preload.c ---- */

#define MOST_TALLIES 32768

enum Command { COPY = 1, LEAVE, PROBE, SETTLE, WORK, FINISH };
enum Duty { FREE, WANTS_A_JOB, MAY_TAKE, TAKES, HAS_TAKEN, HOLDS_A_JOB, WORKS };

/* Where a program's threads take their jobs: `entry` and `exit` are the places at which taking one
 * begins and ends. If `entry` is 0, each family in `has_a_job` starts with a job. */
struct Queue {
    u64 entry, exit, child_count;
    u8 has_a_job[MOST_THREADS]; /* by family */
};

struct Orders {
    /* From the parent. The plan's pointers are offsets into `words`. */
    char program[4096], bell_paths[2][64], unwatched[4][256], python_source[8192];
    u64 to_pass_over, command, thread_count, threads[JOBS], rounds, times;
    struct Queue queue;
    struct Plan plan;
    u64 words[1 << 18];
    /* To the parent. */
    u64 report_file, status, child_count, first_threads_work, work[MOST_THREADS], tally_count;
    u64 first_thread_races; /* in the probe, another thread used what it had just written */
    u8 duties[MOST_THREADS]; /* by thread; 0 unless it waits at its gate */
    struct Tally {
        u64 place, family, count, is_bare; /* `is_bare`: a plain write with no lock held */
    } tallies[MOST_TALLIES];
};

extern bool is_program;
extern u64 first_stack_mark; /* the first thread's stack is its own below this address */
extern int (*run_python)(const char *source);

bool is_held_at(u64 place, bool is_bare);
void on_probed_access(u64 address, enum Use use);
void on_first_threads_signal(void);
bool can_wait_at(u64 pc);
void wait_at_gate(void);
bool before_first_thread(void);
void on_new_thread(struct Thread *thread);
void on_thread_end(void);
bool takes_next_order(bool is_idle);
bool is_taking_turns(void);
bool is_still_directed(void);
void note_work(u64 work);
void before_exit(void);

/* ---- filter.c ---- */

void report_conflicts(struct Event *events, u64 count, const struct Plan *plan);
void report_everything(const struct Event *events, u64 count);

/* ---- report.c ---- */

enum Ending {
    RUNNING,
    DEADLOCK,
    CRASH,
    HANG,
    HALTED,
    STALL,
    TOO_BUSY,
    UNKNOWN_INSTRUCTION,
    NO_RESOURCES,
    SENSOR_FAILED,
    UNFIT_PYTHON
};

enum Pause { AT_A_STEP = 1, STUCK, LOCKED_OUT, FOR_ORDERS, COPY_ENDED, TIRED };

/* Things that a compile did which the search may not be able to follow. */
enum Outside {
    WRITES_FILES = 1,
    STARTS_PROCESSES = 2,
    USES_THE_KERNEL = 4,
    MAY_TIME_OUT = 8,
    ESCAPES_TRACING = 16,
    GATHERS = 32,
    RUNS_ITS_FILES = 64, /* the keeper sets this one */
};

#define MOST_EVENTS 400000
#define MOST_REACHED 16384
#define MOST_LIBRARIES 1024
#define MOST_STACKS 16
#define STACK_BYTES (256 << 10)
#define MOST_PYTHON_FRAMES 128

/* The memory that the parent reads after each phase. It outlives a crash. */
struct Report {
    u64 ending, signal, waited_for_python, steps_taken, outside; /* `outside`: enum Outside bits */
    u64 outcome; /* equal for two schedules that leave shared memory the same; 0 if unknown */
    u64 busiest; /* with TOO_BUSY: an instruction of the library that made the most accesses */
    u64 work, length; /* `length` is the phase's duration, in the units of lock hold times */
    u64 clock_readers; /* a Bloom filter of the places at which the compiles read a clock */
    u64 event_count, reached_count, library_count, stack_count;
    u64 pause, bell[2]; /* why the process is paused; the pipes from and to the parent */
    u64 has_keeper, core;
    u8 file_calls[512]; /* of enum FileCallKind, by number */
    struct FileCall file_call;
    struct Orders orders;
    struct Library {
        u64 base, start, size, flags;
        char path[1008];
    } libraries[MOST_LIBRARIES];
    struct Published reached[MOST_REACHED];
    struct Stack {
        struct Registers registers;
        u64 job, awaited, held_count, held[MOST_HELD], size;
        u64 python_frame_count, python_frames[MOST_PYTHON_FRAMES];
        u8 contents[STACK_BYTES];
    } stacks[MOST_STACKS];
    struct Event events[MOST_EVENTS];
};

extern struct Report *report;
bool start_report(int file);
void report_libraries(void);
char ask_parent(enum Pause pause);
void limit_time(u64 milliseconds);
void check_time(void);
bool is_ours(u64 signal);
void stop_reporting(void);
_Noreturn void give_up(enum Ending ending);

/* ---- kernel_state.c ---- */

#define PAGES_WORD slots
#define PROCESS_WORD (slots + 8)
#define LOADER_WORD (slots + 16)
static inline bool is_the_kernels(u64 address) { return address - slots < 24; }

extern u64 last_remapped;
bool on_remapped_page(u64 pc, u64 address, enum Use use); /* false if preempted */
bool on_loader_call(u64 pc, enum Use use); /* false if preempted */
bool on_kernel_state(u64 pc); /* false if preempted */
void note_unseen_call(void);
void note_descriptors(i64 result); /* after a system call */
bool is_own_descriptor(u32 file);

/* ---- system_calls.c, kernel_accesses.c, requests.c and stand_ins.c ---- */

#define SYS_RSEQ 334
#define SYS_CLONE3 435
#define REQUEST 0x50545853 /* a system call of this number is for the agent itself */

/* ../wire.py and ../../python/wire.py have the same numbers. */
enum Request {
    FORGET,
    SNAPSHOT,
    AWAIT_JOB,
    RUN_PHASE,
    END_JOB,
    SERVE,
    BEFORE_OPERATION,
    OPERATION,
    BEFORE_STORE,
    PYTHON_POINT,
    PYTHON_STEP,
    PYTHON_SPIN,
    PYTHON_READ,
    PYTHON_WRITE,
    PYTHON_ADD,
    PYTHON_WANT,
    PYTHON_OPERATION,
    PYTHON_GETENV,
    PYTHON_ESCAPE,
    PYTHON_DOUBT,
    PYTHON_MARK,
    PYTHON_GUESS,
    PYTHON_FAILURE,
    PYTHON_UNFIT,
    PYTHON_QUEUE,
    PYTHON_GATE,
    BEFORE_LOADER_CALL,
};

enum AtPoint { GOES_ON, IS_PREEMPTED, WAITS_AT_GATE }; /* what PYTHON_POINT returns */

#define IS_THE_COPY (1 << 20) /* what SNAPSHOT returns in the copy */

extern bool is_serving;
void on_system_call(u64 pc);
bool on_kernel_access(u64 pc); /* false if preempted */
void note_directory(void);
i64 snapshot(void);
void on_request(u64 pc);
i64 on_python_request(enum Request request, u64 location, u64 a, u64 b, u64 state);
void redirect_to_stand_in(u64 number, u64 pc);
EXPORT int ptxstress_start(int report_file);
EXPORT const char *ptxstress_stand_in(u64 number);
void ptxstress_enter(void);
EXPORT i64 ptxstress_request(u64 request, u64 a, u64 b, u64 c, u64 d);
i64 spawn(u64 flags, u64 stack, u64 parents_word, u64 childs_word, struct Registers *child);
