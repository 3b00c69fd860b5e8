/* Gives each Python location (an attribute or a dict key, say) and each file a *cell*: a word that
 * holds a fingerprint of its value. The rest of the agent can then treat it as ordinary memory. */
#include "python.h"

#define MOST_CELLS (1u << 24)
#define MOST_DOUBTED 32
#define UNKNOWN_VALUE (-1ull)
#define FROM_THE_SET_UP (1ull << 62)
#define FROM_A_COMPILE (1ull << 47)
#define OF_THE_PROCESS 1 /* in place of an object's number: the environment and the directory */

static struct Cell {
    u64 value, first_value; /* unknown until the first write, since reads take no fingerprint */
    u64 location, state;
    u64 doubted_at, doubted_for; /* an instruction and its caller */
    struct Cell *next_used_unseen;
    bool is_read;
} *cells;

static struct Map numbers;

u64 python_location(u64 hash, bool is_lasting) {
    u64 base = is_lasting ? FROM_THE_SET_UP : FROM_A_COMPILE;
    return base | (hash << 3 & (base - 1));
}

/* The location of an environment variable. "" means all of them, and "=" the working directory. */
EXPORT u64 ptxstress_process_location(const char *name) {
    u64 hash = OF_THE_PROCESS;
    while (*name) hash = mix(hash, *name++);
    return python_location(mix(hash, 0), true);
}

bool is_a_cell(u64 address) { return cells && address - (u64)cells < MOST_CELLS * sizeof *cells; }

static struct Cell *cell_at(u64 location) {
    if (!cells && !(cells = reserve(0, MOST_CELLS * sizeof *cells))) give_up(NO_RESOURCES);
    u64 *number = map_entry(&numbers, location);
    if (*number) return &cells[*number];
    if (numbers.used == MOST_CELLS) give_up(TOO_BUSY);
    cells[ *number = numbers.used] =
        (struct Cell){UNKNOWN_VALUE, UNKNOWN_VALUE, .location = location};
    return &cells[*number];
}

u64 address_of(u64 location) { return location < ADDRESSES ? location : (u64)cell_at(location); }

u64 location_of(u64 address) {
    return is_a_cell(address) ? ((const struct Cell *)address)->location : address;
}

/* Replaces a cell's address in an event with the location and the state that the parent knows. */
void resolve_cell(struct Event *event) {
    if (!is_a_cell(event->address)) return;
    const struct Cell *cell = (const struct Cell *)event->address;
    if (event->kind == READ && event->before == UNKNOWN_VALUE)
        event->before = event->after = cell->first_value;
    event->address = cell->location, event->root = cell->state;
}

static void log_write(struct Cell *cell, u64 before, u64 after, enum Use use, u8 flags) {
    if (cell->value == UNKNOWN_VALUE) cell->first_value = before;
    cell->value = before;
    on_python_access((u64)cell, use, flags);
    cell->value = after;
    settle();
    if (before != after) wake_spinning_python();
}

u64 file_cell(u64 location, u64 state) {
    struct Cell *cell = cell_at(location);
    return cell->state = state, (u64)cell;
}

void on_file(const struct FileAccess *access) {
    struct Cell *cell = (struct Cell *)file_cell(access->location, access->state);
    cell->value = access->before;
    on_file_access((u64)cell, access->use, access->only_counts ? ONLY_COUNTS : 0);
    cell->value = access->after;
    settle();
    if (access->before != access->after) wake_spinning_python();
}

/* Logs that native code or the kernel, called from Python, read the environment or directory. */
void note_process_read(const char *name) {
    if (current->python.pc)
        on_python_access((u64)cell_at(ptxstress_process_location(name)), READ, 0);
}

/* ---- Reads that cannot be seen ----
 *
 * Any instruction may use the recursion limit or a class's `__add__`. So a read of each such cell
 * is *guessed* at a compile's first switch point. Reads of the cells touched last are guessed again
 * at the next point after it has touched one, and at the next after it has then released a lock.
 * A variable that is changed and put back, though nothing was seen to read it, is treated alike,
 * since native code probably reads it. If such a variable is replaced for good with no lock, a read
 * is only guessed at the next switch point. */

static struct Cell *used_unseen; /* a list, with the cell that was touched last at its head */
static struct Cell *unread[MOST_DOUBTED];
static u64 unread_count;

static void move_to_the_head(struct Cell *cell) {
    struct Cell **link = &used_unseen;
    while (*link && *link != cell) link = &(*link)->next_used_unseen;
    if (*link) *link = cell->next_used_unseen;
    cell->next_used_unseen = used_unseen, used_unseen = cell;
}

static void doubt(struct Cell *cell, bool is_used_unseen) {
    if (is_in_a_set_up()) return;
    cell->doubted_at = current->python.pc, cell->doubted_for = current->python.caller;
    if (is_used_unseen || (!cell->is_read && cell->value == cell->first_value)) {
        move_to_the_head(cell);
        current->python.guesses_below = MOST_HELD + 1;
    } else if (!cell->is_read && !current->held_count && unread_count < MOST_DOUBTED)
        unread[unread_count++] = cell;
}

static bool may_use_unseen(void) {
    bool is_first = current->python.guessed_in != phase;
    return used_unseen && (is_first || current->held_count < current->python.guesses_below);
}

bool is_a_guess_due(void) { return unread_count || may_use_unseen(); }

/* The read is put down to code that really touches the cell, so that a report names no other. */
static void guess_read(const struct Cell *cell) {
    u64 pc = current->python.pc, caller = current->python.caller;
    current->python.pc = cell->doubted_at, current->python.caller = cell->doubted_for;
    on_python_access((u64)cell, READ, 0);
    current->python.pc = pc, current->python.caller = caller;
}

static void guess_reads(void) {
    while (unread_count) guess_read(unread[--unread_count]);
    if (!may_use_unseen()) return;
    u64 left = current->python.guessed_in == phase ? MOST_DOUBTED : MOST_CELLS;
    current->python.guessed_in = phase, current->python.guesses_below = current->held_count;
    for (struct Cell *cell = used_unseen; cell && left--; cell = cell->next_used_unseen)
        guess_read(cell);
}

i64 on_python_request(enum Request request, u64 location, u64 a, u64 b, u64 state) {
    struct Cell *cell = location ? cell_at(location) : NULL;
    if (cell && state) cell->state = state;
    switch (request) {
    case PYTHON_POINT: return can_wait_at(IN_PYTHON) ? WAITS_AT_GATE : is_python_step_due(a);
    case PYTHON_QUEUE: return is_held_at(a, false);
    case PYTHON_GATE: wait_at_gate(); break;
    case PYTHON_UNFIT: give_up(UNFIT_PYTHON);
    case PYTHON_STEP: take_python_step(); break;
    case PYTHON_SPIN: let_others_run(); break;
    case PYTHON_READ: cell->is_read = true, on_python_access((u64)cell, READ, 0); break;
    case PYTHON_WRITE: log_write(cell, a, b, WRITE, 0); break;
    case PYTHON_ADD: {
        u64 before = cell->value == UNKNOWN_VALUE ? 0 : cell->value;
        log_write(cell, before, before + a, ATOMIC, ONLY_COUNTS);
        break;
    }
    case PYTHON_WANT: current->wanted = (u64)cell, current->wanted_at = current->python.pc; break;
    case PYTHON_OPERATION: on_operation(current->python.pc, (u64)cell, a, (u8)b); break;
    case PYTHON_GETENV: note_process_read((const char *)a); break;
    case PYTHON_ESCAPE: note_outside(ESCAPES_TRACING); break;
    case PYTHON_DOUBT: doubt(cell, a); break;
    case PYTHON_MARK: on_python_mark((u64)cell, a); break;
    case PYTHON_GUESS: guess_reads(); break;
    default: give_up(SENSOR_FAILED);
    }
    return 0;
}
