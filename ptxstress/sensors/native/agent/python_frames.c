/* The trace function. At each bytecode instruction it finds the operands in the frame, logs reads
 * of shared objects, and preempts where the schedule says. It is in C for speed. Instructions that
 * may write are rare, so they go to the sensor, whose *watch* compares the object before and
 * after. */
#include "python.h"

#define MOST_FRAMES (1u << 15)
#define MOST_OPERANDS 255 /* as many as an Entry can count */
#define QUEUE_FRAMES 4
#define SPINS 2000
#define TAGS 3 /* the tag bits of a frame slot; with both set, the slot holds an integer */

enum TraceEvent { CALLED, RAISED, RETURNED = 3, INSTRUCTION = 7 };
enum Role { COMPILER, LIBRARY, UNSEEN_CODE, SEALED };

enum Action {
    NO_ACTION,
    LOOP,
    GET_GLOBAL,
    GET_BUILTIN,
    SET_GLOBAL,
    SET_NAME,
    GET_ATTRIBUTE,
    SET_ATTRIBUTE,
    GET_NAMESPACE,
    SET_NAMESPACE,
    GET_CELL,
    SET_CELL,
    GET_ITEM,
    FIND_ITEM,
    SET_ITEM,
    USE,
    INSPECT,
    MATCH,
    CHANGE,
    ENTER,
    INVOKE,
    INVOKE_SPREAD,
    IMPORT,
};

/* What a function that is not written in Python does to its arguments. */
enum Effect {
    IGNORES = 1,
    READS,
    LOOKS_UP,
    GETS_ATTRIBUTE,
    CHANGES_OBJECT,
    MAY_CHANGE,
    MAKES_A_CLASS,
    SPECIAL,
    MAY_CHANGE_A_SETTING,
    FORMATS
};

struct Code {
    u64 pc;
    u32 role, is_a_module;
    struct Entry {
        u8 action, count;
        u16 slot; /* of the first operand */
        u32 key;
    } entries[]; /* one for each two bytes of the bytecode */
};

static struct Frame {
    Object frame, globals;
    Object names; /* the locals, if this is a module's code and they are a dict */
    Object watch; /* the watch on the running instruction, if that may write */
    Object import; /* the watch on the import, if this frame is a module's body */
    const struct Code *code;
    const u64 *slots;
    u64 caller, locals;
    u32 index, spins;
    bool is_sealed, is_seen, owes_a_point;
} *frames;

static struct Map codes, natives;

static void ask(enum Request request, u64 location) {
    ptxstress_request(request, location, 0, 0, 0);
}

static struct Frame *top_frame(void) {
    u32 depth = current->python.depth;
    return depth ? &frames[number_of(current) * MOST_FRAMES + depth - 1] : NULL;
}

static void stand_at(const struct Frame *frame) {
    current->python.pc = frame->code->pc + frame->index, current->python.caller = frame->caller;
}

u64 python_stack(const struct Thread *thread, u64 *pcs, u64 most) {
    u64 count = 0;
    for (u32 depth = thread->python.depth; depth-- && count < most;) {
        const struct Frame *frame = &frames[number_of(thread) * MOST_FRAMES + depth];
        if (frame->is_seen) pcs[count++] = frame->code->pc + frame->index;
    }
    return count;
}

u64 python_stack_hash(u64 most) {
    u64 pcs[16], hash = 0;
    for (u64 n = python_stack(current, pcs, MIN(most, COUNT(pcs))); n--;) hash = mix(hash, pcs[n]);
    return hash;
}

static Object slot(const struct Frame *frame, u64 number) {
    u64 word = frame->slots[number];
    return (word & TAGS) == TAGS ? NULL : (Object)(word & ~(u64)TAGS);
}

/* ---- What may write ---- */

static void watch(struct Frame *frame, const struct Entry *entry, Object *operands, u64 count) {
    Object found = answer_of(python.call_method(python.sensor, "begin", "iOIKK", entry->action,
                                                frame->frame, entry->key, operands, count));
    if (found == python.none) python.drop(found);
    else frame->watch = found;
}

static void tell(Object watch, const char *what, Object result) {
    python.drop(answer_of(python.call_method(watch, what, result ? "(O)" : NULL, result)));
}

static void end_watch(struct Frame *frame, Object result) {
    Object watch = frame->watch;
    if (!watch) return;
    frame->watch = NULL;
    stand_at(frame), tell(watch, "end", result), python.drop(watch);
    current->wanted = 0;
}

struct Native {
    enum Effect effect;
    enum Reach reach;
};

static struct Native about(Object callable, enum Category category) {
    bool is_its_own = category == CLASS || category == DESCRIPTOR;
    u64 key = category == BUILTIN ? python.code_of_builtin(callable)
              : is_its_own        ? (u64)callable
                                  : (u64)type_of(callable) + 1;
    u64 known = map_value(&natives, key);
    if (!known) {
        known = number_from(python.call_method(python.sensor, "effect", "(O)", callable));
        known |= number_from(python.call_method(python.sensor, "reach", "(O)", callable)) << 8;
        if (is_its_own) python.keep(callable);
        *map_entry(&natives, key) = known;
    }
    return (struct Native){known & 255, known >> 8};
}

static bool are_atoms(Object *objects, u64 count) {
    while (count && category_of(objects[count - 1]) == ATOM) count--;
    return !count;
}

/* `operands` has the callable and its arguments. Returns whether the call may write. */
static bool on_call(struct Frame *frame, enum Action action, Object *operands, u64 count) {
    Object callable = operands[0], arguments[MOST_OPERANDS];
    enum Category category = category_of(callable);
    bool is_wrapped = category == METHOD;
    if (is_wrapped) category = category_of(callable = python.function_of_method(callable));
    if (category == FUNCTION) return false;
    frame->owes_a_point = true;
    if (category == WEAK) return read_key(callable, LIFE), false;
    struct Native native = about(callable, category);
    enum Effect effect = native.effect;
    if (effect == IGNORES) return false;
    if (effect == MAKES_A_CLASS) return count > 2 || action == INVOKE_SPREAD;
    Object self = category == BUILTIN ? python.self_of_builtin(callable) : NULL;
    arguments[0] = self && category_of(self) != MODULE ? self : NULL;
    for (u64 n = 1; n < count; n++) arguments[n] = operands[n];
    ptxstress_python_read_inside(arguments, count, native.reach);
    if (effect == FORMATS && are_atoms(operands + 1, count - 1)) return false;
    if (effect >= SPECIAL || is_wrapped || action == INVOKE_SPREAD) return true;
    Object *first = arguments + !arguments[0];
    if (!(count -= !arguments[0])) return false;
    if (effect == CHANGES_OBJECT) return is_shared(first[0]);
    if (effect == GETS_ATTRIBUTE && count > 1)
        return ptxstress_python_read_attribute(first[0], hash_of(first[1])), python.clear_error(),
               false;
    if (effect == LOOKS_UP && count > 1) return read_item(first[0], first[1]), false;
    if (effect != MAY_CHANGE) return read_all(first, count, ITERATOR);
    if (is_shared_as(first[0], LOCK)) return read_all(first + 1, count - 1, ITERATOR), true;
    bool may_change_any = false;
    for (u64 n = 0; n < count && native.reach >= ATTRIBUTES; n++) {
        enum Category its = category_of(first[n]);
        may_change_any |= (its == PLAIN || its == CLASS || its >= MAPPING) && is_shared(first[n]);
    }
    return read_all(first, count, BUFFER) || may_change_any;
}

/* Logs the instruction's reads. Returns whether it may write. */
static bool act(struct Frame *frame, const struct Entry *entry, Object *operands, u64 count) {
    Object first = operands[0], second = operands[1];
    switch ((enum Action)entry->action) {
    case GET_BUILTIN: read_key(python.builtins, entry->key); __attribute__((fallthrough));
    case GET_GLOBAL:
        if (frame->names && frame->names != frame->globals) read_key(frame->names, entry->key);
        return read_key(frame->globals, entry->key), false;
    case SET_GLOBAL: return is_shared(frame->globals);
    case SET_NAME: return frame->names && is_shared(frame->names);
    case GET_ATTRIBUTE: return ptxstress_python_read_attribute(first, entry->key), false;
    case GET_CELL: return read_key(first, WHOLE), false;
    case SET_ATTRIBUTE: return is_shared_as(first, PLAIN);
    case GET_NAMESPACE:
    case SET_CELL: return is_shared(first);
    case SET_NAMESPACE: return is_shared(first) || is_shared(second);
    case GET_ITEM:
        return read_item(first, second), category_of(first) == FILLING_MAPPING && is_shared(first);
    case FIND_ITEM:
        if (!is_a_mapping(second)) ptxstress_python_read_inside(operands, count, CONTAINERS);
        return read_item(second, first), false;
    case SET_ITEM: return is_shared_as(first, MAPPING);
    case MATCH: return ptxstress_python_read_inside(operands, count, ATTRIBUTES), false;
    case INSPECT:
        ptxstress_python_read_inside(operands, count, CONTAINERS);
        __attribute__((fallthrough));
    case USE: return read_all(operands, count, ITERATOR);
    case CHANGE: return read_all(operands, count, ITERATOR) || is_shared_as(first, MAPPING);
    case ENTER: return category_of(first) == LOCK && is_shared(first);
    case INVOKE_SPREAD: read_all(operands + 1, count - 1, ITERATOR); __attribute__((fallthrough));
    case INVOKE: return on_call(frame, entry->action, operands, count);
    case IMPORT: return true;
    default: return false;
    }
}

/* ---- Switch points ---- */

static void without_the_gil(enum Request request) {
    void *state = python.release_gil();
    if (request) ask(request, 0);
    python.take_gil(state);
}

/* Waits at the gate. As in the harness, the objects that outlive a lone job first become shared. */
static void wait_for_orders(void) {
    u64 work = scratch->work;
    if (is_alone())
        python.drop(answer_of(python.call_method(python.sensor, "share_survivors", NULL)));
    scratch->work = work;
    without_the_gil(PYTHON_GATE);
}

/* In a program, an instruction that may write could be the one that takes the next job. */
static void pass_the_queue(void) {
    while (ptxstress_request(PYTHON_QUEUE, 0,
                             IN_PYTHON | python_stack_hash(QUEUE_FRAMES) % IN_PYTHON, 0, 0))
        wait_for_orders();
}

static void on_point(void) {
    if (is_gil_wanted) is_gil_wanted = false, without_the_gil(0);
    enum AtPoint answer;
    while ((answer = ptxstress_request(PYTHON_POINT, 0, 0, 0, 0)) == WAITS_AT_GATE)
        wait_for_orders();
    if (answer == IS_PREEMPTED) without_the_gil(PYTHON_STEP);
    if (is_a_guess_due()) ask(PYTHON_GUESS, 0);
}

/* A loop that has the same variables each time round may be waiting for another thread. */
static void on_loop(struct Frame *frame, u64 variables) {
    u64 locals = 0;
    for (u64 n = 0; n < variables; n++) locals = 31 * locals + frame->slots[n];
    frame->spins = locals == frame->locals ? frame->spins + 1 : 0;
    frame->locals = locals, frame->owes_a_point = true;
    if (frame->spins == SPINS) frame->spins = 0, without_the_gil(PYTHON_SPIN);
}

static void on_instruction(struct Frame *frame) {
    const struct Entry *last = &frame->code->entries[frame->index];
    if (frame->watch) {
        bool has_result = last->action == INVOKE || last->action == INVOKE_SPREAD;
        end_watch(frame, has_result ? slot(frame, last->slot) : python.none);
    }
    u32 index = (u32)python.offset_of(frame->frame) / 2;
    if (last->action == LOOP && index <= frame->index) on_loop(frame, last->key);
    const struct Entry *entry = &frame->code->entries[frame->index = index];
    if (!entry->action && !frame->owes_a_point) return;
    stand_at(frame);
    if (frame->owes_a_point || !python.has_gil) frame->owes_a_point = false, on_point();
    Object operands[MOST_OPERANDS];
    u64 count = 0;
    operands[0] = operands[1] = NULL;
    for (u64 n = 0; n < entry->count && count < MOST_OPERANDS; n++)
        count += !!(operands[count] = slot(frame, entry->slot + n));
    if (entry->action == LOOP) read_all(operands, count, ITERATOR);
    else if ((count || !entry->count) && act(frame, entry, operands, count)) {
        if (is_program) pass_the_queue();
        watch(frame, entry, operands, count);
    }
}

/* ---- Calls and returns ---- */

static const struct Code *code_in(Object frame) {
    Object code = python.code_of(frame);
    u64 table = map_value(&codes, (u64)code);
    if (table) return python.drop(code), (const struct Code *)table;
    table = number_from(python.call_method(python.sensor, "table", "(O)", code));
    return (const struct Code *)(*map_entry(&codes, (u64)code) = table); /* `code` is never freed */
}

static void enter(Object object) {
    struct Frame *outer = top_frame();
    if (outer && outer->watch) stand_at(outer), tell(outer->watch, "pause", NULL);
    const struct Code *code = code_in(object);
    if (++current->python.depth > MOST_FRAMES) give_up(TOO_BUSY);
    struct Frame *frame = top_frame();
    *frame = (struct Frame){object, python.globals_of(object), .code = code, .owes_a_point = true};
    python.drop(frame->globals);
    frame->slots = (const u64 *)(*(u8 **)((u8 *)object + python.frame_at) + python.slots_at);
    bool is_the_librarys = code->role == LIBRARY && !code->is_a_module;
    frame->is_sealed = code->role == SEALED || (is_the_librarys && outer && outer->is_sealed);
    frame->is_seen = !frame->is_sealed && code->role != UNSEEN_CODE;
    if (outer && code->role != COMPILER)
        frame->caller = outer->code->role ? outer->caller : outer->code->pc + outer->index;
    if (!frame->is_seen) return;
    python.set_attribute(object, python.trace_name, python.attach);
    python.set_attribute(object, python.opcodes_name, python.yes);
    if (!code->is_a_module) return;
    frame->names = (Object)number_from(python.call_method(python.sensor, "names", "(O)", object));
    frame->import = answer_of(python.call_method(python.sensor, "importing", "(O)", object));
}

static void leave(struct Frame *frame) {
    end_watch(frame, NULL);
    if (frame->import) tell(frame->import, "end", python.none), python.drop(frame->import);
    current->python.depth--;
    struct Frame *outer = top_frame();
    if (!outer) return;
    outer->owes_a_point |= !frame->is_seen;
    if (outer->is_seen) stand_at(outer);
    if (outer->watch) tell(outer->watch, "resume", NULL);
}

static int trace(Object attach, Object object, int event, Object argument) {
    struct Frame *frame = top_frame();
    u64 work = scratch->work; /* tracing does not count as the compile's work */
    current->python.is_in_a_call = false;
    if (python.is_over) python.set_trace(NULL, NULL), current->python.depth = 0;
    else if (event == CALLED) enter(object);
    else if (!frame || frame->frame != object) {
        if (event == INSTRUCTION) ask(PYTHON_ESCAPE, 0); /* as when a greenlet is switched to */
    } else if (event == INSTRUCTION && frame->is_seen) on_instruction(frame);
    else if (event == RAISED) end_watch(frame, NULL);
    else if (event == RETURNED) leave(frame);
    frame = top_frame();
    current->python.is_in_a_call = event == INSTRUCTION && frame && frame->owes_a_point;
    scratch->work = work;
    return 0;
}

/* Starts tracing the calling thread, with `frame` as its outermost frame. */
EXPORT void ptxstress_python_attach(Object frame) {
    u64 bytes = (u64)MOST_THREADS * MOST_FRAMES * sizeof *frames;
    if (!frames && !(frames = reserve(0, bytes))) give_up(NO_RESOURCES);
    python.set_trace(trace, python.attach);
    enter(frame);
}
