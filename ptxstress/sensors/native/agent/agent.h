/* The agent watches and steers a compiler from inside its process.
 *
 * Once it is entered, no instruction of the process runs where it was loaded. Each block of code is
 * copied into a cache, with a short check in front of every access to memory (translate.c). An
 * access to the running compile's own memory passes that check, and any other calls out to the
 * agent, which logs it (log.c). System calls call out too, so the agent sees every wait.
 *
 * All threads take turns on one thread of the kernel (threads.c). That makes a schedule exact on
 * any number of cores, shows a deadlock the moment that nothing can run, and lets a fork keep every
 * thread, so a process can be copied in any state.
 *
 * In an unchanged program the agent is preloaded (preload.c), and holds the program's threads where
 * they take their jobs (program.c). A call on a file is described by the keeper of the process's
 * view, and is then logged and preempted like an access to memory (files.c).
 *
 * Two kinds of code live here. The handlers of call-outs run natively on the agent's own stack,
 * between two instructions of the program. They may use neither vector registers nor the C
 * library. The stand-ins (heap.c, stand_ins.c) replace functions of the C library, and run as
 * translated code like the rest of the program, except that their accesses are not checked.
 *
 * The numbers and structures that Python also needs are repeated in ../wire.py.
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
#define ROUND_UP(value, unit) (((value) + (unit) - 1) & -(u64)(unit))

#define PAGE 4096ull
#define GRANULE 65536ull /* the unit in which memory has an owner, and passes the inline check */
#define ADDRESSES (1ull << 47)

/* ---- base.c: what a program without a C library needs ---- */

i64 kernel(u64 number, u64 a, u64 b, u64 c, u64 d, u64 e, u64 f);
#define KERNEL_(number, a, b, c, d, e, f, ...) \
    kernel(number, (u64)(a), (u64)(b), (u64)(c), (u64)(d), (u64)(e), (u64)(f))
#define KERNEL(...) KERNEL_(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
static inline bool failed(i64 result) { return result < 0 && result > -4096; }

void *memcpy(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);
void *reserve(u64 address, u64 size); /* zeroed pages, or null; `address` is a wish */
void unreserve(void *start, u64 size);
u64 nanoseconds(int clock);
void doze(void);

static inline u64 mix(u64 hash, u64 value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

/* From keys other than 0 to values that start as 0. It grows from one page, since a fork pays for
 * each page that it touches. */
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
    PAUSE,
    UNKNOWN
};

struct Instruction {
    u8 length, flow, use, width;
    u8 map, opcode; /* `map` is 0 for one-byte opcodes, and 1, 2 or 3 after 0F, 0F38 or 0F3A */
    u8 modrm_at, immediate_at; /* offsets; `modrm_at` is 0 where there is none */
    u8 rex, extension_at; /* the bits WRXB; the offset of the byte that holds B, plus one */
    u8 second; /* the further register of a VEX or EVEX instruction */
    bool is_vex, has_memory, is_relative, is_short_address, is_segmented, is_repeated;
    bool is_narrow; /* it has the prefix for operands of 16 bits */
    bool is_on_stack; /* its operand is relative to the stack pointer */
    int32_t displacement;
    u64 target; /* of a direct branch, or of an operand that is relative to the instruction */
};
void decode(u64 pc, struct Instruction *out);
bool only_counts(u64 pc, const struct Instruction *instruction);

/* ---- liveness.c ---- */

struct Unneeded {
    u16 registers; /* one bit for each */
    bool flags;
};
struct Unneeded unneeded_at(u64 pc);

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
    u64 work; /* the returns that the running thread has made */
};
#define WORK_OF_A_WAIT 1000000 /* a sleep or a child process stands for work done elsewhere */
#define FOR_PYTHON 1 /* in the low byte of `caller` */

enum SiteKind {
    AT_LOOKUP,
    AT_EXIT,
    AT_PLAIN,
    AT_ACCESS,
    AT_STRING,
    AT_SYSTEM,
    AT_PAUSE,
    AT_DEATH,
    AT_UNKNOWN
};

/* One instruction of the program, or one way out of a block. */
struct Site {
    u64 pc;
    u32 code; /* where its translation starts in the cache */
    u32 resume; /* where to go on after a call-out; for an exit, the jump to patch */
    u8 kind, use, width, opcode;
    bool is_repeated, only_counts, is_runtime;
};

extern struct Scratch *scratch;
extern struct Registers cpu;
extern u8 *passes; /* two bytes for each granule: may a read, and a write, go unseen? */

bool start_translating(void);
extern struct Site *sites;
static inline u64 caller_pc(void) { return sites[scratch->caller >> 8].pc; }
u64 code_for(u64 pc);
u64 code_after(const struct Site *site);
u64 link_exit(const struct Site *site);
u64 link_lookup(u64 pc);
u64 pc_of(u64 code); /* 0 if it is not in the cache */
void redirect(u64 pc, void *stand_in);
void watch_deaths_at(u64 pc); /* a function whose first argument is a dying object of Python's */
bool are_deaths_watched_at(u64 pc);
void forget_translations(void);
void check_stacks_too(void);
void share_cache(void);
void stop_sharing_cache(void);
/* Added to a function's address, this calls it and not its stand-in. */
#define ORIGINAL (1ull << 62)
/* Added to an address, this asks for the entry that a real call instruction may use. */
#define FOR_A_CALL (1ull << 61)

/* ---- memory.c: whose memory is it? ---- */

enum PageFlag {
    CONSTANT = 1, /* not writable */
    UNSEEN = 2, /* its data is not watched, and neither are the accesses of its code */
    PYTHON = 4,
    RUNTIME = 8, /* the C and C++ libraries, whose accesses count as their caller's */
    TRANSLATED = 16,
    LOADER = 32,
};

#define MOST_THREADS 512
#define LIBRARY_BYTES (4ull << 30) /* each library that is loaded gets so much room */
#define PYTHONS_HEAP (MOST_THREADS - 1)
#define SLOT_BYTES (16ull << 30) /* each thread has one slot: a heap, and then its mappings */

/* A granule of a slot. The first of a span speaks for all of it. */
struct Granule {
    u32 first, next, live, used, phase;
    u16 owner; /* a thread's number plus one; 0 where nobody owns it */
    u8 size_class; /* 0 for a mapping */
    bool is_stack;
};

/* Memory of one compile that another was seen to reach. Its owner's accesses are logged too. */
struct Published {
    u64 address, size;
    u64 ordinal; /* which of its heap's blocks it is in this phase; 0 for a stack or a mapping */
};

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
void paint(u64 start, u64 size, u8 set, u8 clear);
bool is_of_this_phase(u64 address); /* or on a stack */
enum Standing standing_of(u64 address, u64 size, bool is_write);
void note_reached(u64 address, u64 size);
void pass_for_now(u64 address);
void pass_reads_for_now(u64 address);
void close_passes(void);
void begin_memory_phase(const struct Published *list, u64 count);
bool is_published(u64 address, u64 size);
void set_published(u64 address, u64 ordinal, bool is_live);
i64 map_memory(u64 address, u64 size, u64 protection, u64 flags, u64 file, u64 offset);
void note_protection(u64 address, u64 size, u64 protection);
void note_opened(const char *path);
void add_library(const char *path, u64 base, u64 start, u64 size);
void leave_unwatched(const char *path); /* a library, once it is loaded */
bool is_left_unwatched(const char *path);
void claim_stack(u64 address, u16 owner);

/* ---- heap.c ---- */

struct Block {
    u64 address, size, ordinal;
};
struct Block block_at(u64 address); /* all zero unless it lies in a live block */
void retire_heaps(void);
void note_escape(void);
bool may_have_escaped(u64 address);
void *allocate(u64 size, u64 alignment, bool is_zeroed);
void *reallocate(void *old, u64 size, u64 from); /* `from` is the address of the call */
void release(void *pointer, u64 from);
u64 usable_size(void *pointer);
extern u64 (*original_usable_size)(void *);

/* ---- threads.c ---- */

enum State { UNUSED, READY, ON_FUTEX, POLLING, ON_FILE, AT_GATE, FOR_EVER };

#define MOST_HELD 32
#define IS_A_SET_UP (1ull << 63) /* in `held`: it is the flag of a set-up that runs once */
#define MOST_POLLED 8
#define APART (1ll << 20) /* between the priorities of two compiles, with room for their helpers */

/* Where a thread uses a file. */
struct FilePoint {
    u64 pc, caller, id;
    u32 hit, operation;
};

struct Thread {
    struct Registers registers;
    u64 fs, signal_mask, work;
    u32 caller, id;
    u32 *id_word; /* cleared when it ends */
    u8 state;
    i64 priority;
    u16 team; /* the thread whose heap it shares: itself, or the one for which it was started */
    u16 job; /* the compile that it works for, counting from 1 in each phase */
    int gate; /* where the harness starts its compiles, or 0 */
    u32 quiet; /* inside a lock function, whose own accesses are not logged */
    u64 futex, bits, deadline;
    u64 wanted_at; /* the call that waits for `wanted` */
    u64 wanted, held[MOST_HELD], held_count, held_hash;
    u32 wanted_hit;
    struct {
        u64 address, value, registers;
    } polled[MOST_POLLED];
    u64 polled_count, impatience, sleeps;
    u64 naps, slept, slept_in; /* its sleeps and their length, in the phase `slept_in` */
    u64 file_wait_began, keeps_turn_until, last_asked, bytes_written;
    struct FilePoint file, resumes_at, waits_at; /* the first is set only during a call */
    u8 duty; /* these four are for program.c */
    u16 family; /* which child of the first thread it is, or descends from */
    u32 tally_count, born_at;
    u32 preempted_hit, born_in, ended_in; /* the last two are phases */
    bool has_run, was_preempted, owes_a_switch, has_stale_value;
    u64 stale_value;
    void (*initialiser)(void);
    void *once;
    struct {
        u64 pc, caller; /* the instruction of Python's that it runs, or 0 */
        u64 point; /* the last place at which the interpreter could have switched threads */
        u64 echo; /* a setting that it has changed, and that its next instructions depend on */
        u32 hit, depth;
        bool is_spinning;
    } python;
};

extern struct Thread threads[MOST_THREADS], *current;
extern u32 thread_count;
extern u64 work_of_the_phase;
extern bool has_children, is_only_thread; /* no other can run before this phase ends */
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
void preempt(void);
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
#define A_PAUSE 2000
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
};
enum EventFlag {
    IS_OWN = 1,
    ONLY_COUNTS = 2,
    IS_TRY = 4,
    IS_FREE = 8,
    IS_AFTER_WAIT = 16,
    IS_GUARD = 32,
    IS_FILE = 64
};

/* One access to at most one aligned word, or one operation on a lock. */
struct Event {
    u64 pc, caller, address, before, after;
    u64 root; /* for the heap, the global through which it was reached; for Python, its state */
    u64 point; /* for Python, where to preempt it. `hit` then counts the passes of that point */
    u32 hit, repeats;
    u16 thread, team, job;
    u8 kind, flags, size, boundaries;
    u16 locks; /* a hash of those held */
    u32 offset; /* from the start of the instruction's access; for a file, the operation. For the
                   first taking of a lock in a recording, how long it was held in all */
};

enum Moment { BEFORE, WITHIN, AFTER };

/* Where a schedule preempts the running thread. */
struct Step {
    u64 pc, caller, address, size, hit, moment;
};

struct Plan {
    struct Step *steps;
    u64 step_count, is_repeating;
    struct Published *published;
    u64 published_count;
    struct Published *private;
    u64 private_count;
    u64 *written; /* the locations that other compiles are known to write */
    u64 written_count;
    u64 is_recorded, is_alone, milliseconds;
    u64 halts; /* the process ends at the last step, and leaves its stacks */
    u64 is_paired; /* the other compile is in another process, so only files are logged */
};

bool start_log(void);
void begin_phase(const struct Plan *plan);
void end_phase(void);
bool settle(void); /* true if a thread was woken */
bool pays_a_switch(void);
bool is_one_more_read(u32 site, u64 address, u64 size);
bool on_access(u64 pc, u64 address, u64 size, enum Use use, u8 flags); /* false if preempted */
bool before_operation(u64 pc, u64 object, enum Kind kind); /* the same */
bool is_under_a_lock(void);
void leave_set_ups(void);
void on_operation(u64 pc, u64 object, enum Kind kind, u8 flags);
void on_python_access(u64 cell, enum Use use, u8 flags);
bool is_python_step_due(void);
void take_python_step(void);
void on_job_end(void);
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
u64 object_at(u64 address); /* the block or mapping, or 0 */
u64 bytes_at(u64 address, u64 size); /* within one word */
u64 root_of(u64 address);

/* ---- python_cells.c, python_frames.c and python_objects.c ---- */

#define IN_PYTHON (1ull << 62) /* marks the number of an instruction of Python's */

u64 python_location(u64 hash, bool is_lasting);
bool is_a_cell(u64 address);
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

/* What the keeper says of one system call. */
struct FileCall {
    u64 spawning_job; /* this one is for the keeper: whose child the next new process is */
    u64 operation, lock, lock_state, count;
    struct FileAccess {
        u64 location, state, use, before, after, only_counts;
    } accesses[24];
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

/* Where a program's threads take their jobs. With no `entry`, some threads start with one each. */
struct Queue {
    u64 entry, exit, child_count;
    u8 has_a_job[MOST_THREADS]; /* by family */
};

struct Orders {
    /* From the parent. The plan's pointers are offsets into `words`. */
    char program[4096], bell_paths[2][64], unwatched[4][256], python_source[8192];
    u64 to_pass_over, command, thread_count, threads[2], rounds, times;
    struct Queue queue;
    struct Plan plan;
    u64 words[1 << 18];
    /* To the parent. */
    u64 report_file, status, child_count, first_threads_work, work[MOST_THREADS], tally_count;
    u8 duties[MOST_THREADS]; /* of the threads that wait at their gates */
    struct Tally {
        u64 place, family, count, is_bare; /* a plain write with no lock */
    } tallies[MOST_TALLIES];
};

extern bool is_program;
extern u64 first_stack_mark; /* the first thread's stack is its own below this address */
extern int (*run_python)(const char *source);

bool is_held_at(u64 place, bool is_bare);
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

enum Pause { AT_A_STEP = 1, STUCK, LOCKED_OUT, FOR_ORDERS, COPY_ENDED };

enum Outside {
    WRITES_FILES = 1,
    STARTS_PROCESSES = 2,
    SHARES_DESCRIPTORS = 4,
    MAY_TIME_OUT = 8,
    ESCAPES_TRACING = 16,
};

#define MOST_EVENTS 400000
#define MOST_REACHED 16384
#define MOST_LIBRARIES 1024
#define MOST_STACKS 16
#define STACK_BYTES (256 << 10)
#define MOST_PYTHON_FRAMES 128

/* The memory that the parent reads after each phase. It outlives a crash. */
struct Report {
    u64 ending, signal, waited_for_python, steps_taken, outside; /* `outside` is of enum Outside */
    u64 outcome; /* the same for two schedules that leave the process alike; 0 if not known */
    u64 busiest; /* with TOO_BUSY: an instruction of the library that made the most accesses */
    u64 work, length; /* the second is by the clock that times how long a lock is held */
    u64 event_count, reached_count, library_count, stack_count;
    u64 pause, bell[2]; /* why it waits for the parent, and the pipes from and to the parent */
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

/* ---- system_calls.c, kernel_accesses.c, requests.c and stand_ins.c ---- */

#define REQUEST 0x50545853 /* a system call of this number is for the agent itself */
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
    PYTHON_ECHO,
    PYTHON_FAILURE,
    PYTHON_UNFIT,
    PYTHON_QUEUE,
    PYTHON_GATE,
};

enum AtPoint { GOES_ON, IS_PREEMPTED, WAITS_AT_GATE }; /* what PYTHON_POINT returns */

#define IS_THE_COPY (1 << 20) /* what SNAPSHOT returns in the copy */

extern bool is_serving;
void on_system_call(u64 pc);
bool on_kernel_access(u64 pc); /* false if preempted */
void note_descriptors(void);
void note_directory(void);
void note_new_descriptor(i64 file);
bool is_own_descriptor(u32 file);
i64 snapshot(void);
void on_request(u64 pc);
i64 on_python_request(enum Request request, u64 location, u64 a, u64 b, u64 state);
void redirect_to_stand_in(u64 number, u64 pc);
EXPORT int ptxstress_start(int report_file);
EXPORT const char *ptxstress_stand_in(u64 number);
void ptxstress_enter(void);
EXPORT i64 ptxstress_request(u64 request, u64 a, u64 b, u64 c, u64 d);
i64 spawn(u64 flags, u64 stack, u64 parents_word, u64 childs_word, struct Registers *child);
