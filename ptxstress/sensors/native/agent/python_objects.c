/* Tracks which of Python's objects are shared.
 *
 * Every object that exists once the compiler has loaded is shared. A later object becomes shared,
 * with everything reachable from it, when it is stored in a shared object. An object is forgotten
 * when it is deallocated, since its address may be reused.
 */
#include "python.h"

#define MOST_OBJECTS (1u << 26)
#define SCALAR_BYTES 16
#define IF_WRITABLE 0x11d /* PyBUF_FULL */

static struct Shared {
    Object object; /* null once it has died */
    u64 number; /* for an object from the compiler's set-up, the same in every process */
    u64 place; /* the number of the object whose locations it has, which is mostly itself */
    u32 holder; /* the entry through which it was first reached */
    u32 phase; /* in which it became shared */
    bool is_lasting, is_weakly_held;
    u64 contents, size; /* for a buffer that is exposed to native code */
} *shared;

static u32 shared_count = 1;
static struct Map entries, categories, lacks_a_namespace;

struct Interpreter python;
EXPORT struct Interpreter *ptxstress_python(void) { return &python; }

Object answer_of(Object result) {
    if (!result) python.print_error(), ptxstress_request(PYTHON_FAILURE, 0, 0, 0, 0);
    return result;
}

u64 number_from(Object result) {
    u64 number = python.as_number(answer_of(result));
    return python.drop(result), number;
}

enum Category category_of(Object object) {
    Object type = type_of(object);
    u64 category = map_value(&categories, (u64)type);
    if (category) return category;
    category = number_from(python.call_method(python.sensor, "category", "(O)", type));
    python.keep(type);
    return *map_entry(&categories, (u64)type) = category;
}

void visit_referents(Object object, Visitor visitor, void *argument) {
    int (*traverse)(Object, Visitor, void *) = python.slot_of(type_of(object), TYPE_TRAVERSE);
    if (traverse && python.has_referents(object)) traverse(object, visitor, argument);
}

static struct Shared *entry_of(Object object) {
    u64 index = map_value(&entries, (u64)object);
    return index && shared[index].object ? &shared[index] : NULL;
}

void on_python_death(u64 object) {
    struct Shared *entry = entry_of((Object)object);
    if (!entry) return;
    if (entry->is_weakly_held && current->python.pc) {
        settle();
        on_python_request(PYTHON_WRITE, ptxstress_python_location(entry->object, LIFE), 1, 0, 0);
    }
    entry->object = NULL, entry->contents = 0;
}

u64 ptxstress_python_location(Object object, u64 key) {
    const struct Shared *entry = entry_of(object);
    return entry ? python_location(mix(entry->place, key), entry->is_lasting) : 0;
}

bool is_shared_from_before(Object object) {
    const struct Shared *entry = entry_of(object);
    return entry && (entry->is_lasting || entry->phase != phase);
}

/* The object through which `object` became shared. Null if there is none, or if it has died. */
EXPORT Object ptxstress_python_holder(Object object) {
    const struct Shared *entry = entry_of(object);
    return entry ? shared[entry->holder].object : NULL;
}

/* ---- Sharing ---- */

/* Gives `alias` the same locations as `object`, as an object's `__dict__` needs. */
EXPORT void ptxstress_python_alias(Object alias, Object object) {
    struct Shared *entry = entry_of(alias), *other = entry_of(object);
    if (entry && other) entry->place = other->place, entry->is_lasting = other->is_lasting;
}

struct Walk {
    u32 holder, position;
    bool is_loading, is_lasting;
};

/* Has native code's accesses to a shared buffer logged. A scalar lies among other objects, whose
 * accesses would all become slow, so it is only compared around the calls that are handed it. */
static void expose_contents(struct Shared *entry) {
    struct {
        u64 start, object, size, others[8];
    } view; /* a Py_buffer */
    if (python.get_buffer(entry->object, &view, IF_WRITABLE)) return python.clear_error();
    if (view.start != entry->contents || view.size > entry->size) {
        entry->contents = view.start, entry->size = view.size;
        if (view.size > SCALAR_BYTES) expose(view.start, view.size, &entry->contents);
    }
    python.release_buffer(&view);
}

static int add(Object object, void *argument) {
    struct Walk *walk = argument;
    walk->position++;
    if (!object || entry_of(object) || category_of(object) == ATOM) return 0;
    if (shared_count == MOST_OBJECTS) give_up(TOO_BUSY);
    /* A deallocator can only be hooked during loading, as later it may already be translated. If it
     * has no hook, keep the object alive so that its address is not reused. */
    u64 deallocator = (u64)python.slot_of(type_of(object), TYPE_DEALLOCATOR);
    if (walk->is_loading) watch_deaths_at(deallocator);
    else if (!are_deaths_watched_at(deallocator)) python.keep(object);
    u64 number = walk->is_lasting ? mix(shared[walk->holder].number + 1, walk->position)
                                  : mix(0, shared_count);
    shared[shared_count] =
        (struct Shared){object, number, number, walk->holder, phase, walk->is_lasting};
    *map_entry(&entries, (u64)object) = shared_count++;
    if (category_of(object) == BUFFER) expose_contents(entry_of(object));
    if (category_of(object) != WEAK) return 0;
    /* A weak reference has the locations of what it refers to, which is its first field. */
    Object referent = *(Object *)((u8 *)object + python.type_at + sizeof(Object));
    add(referent, walk), ptxstress_python_alias(object, referent);
    if (entry_of(referent)) entry_of(referent)->is_weakly_held = true;
    return 0;
}

/* An attribute and its item in `__dict__` are one location, whichever of the two a compile uses. */
static void add_namespace(Object owner, struct Walk *walk) {
    enum Category category = category_of(owner);
    u64 type = (u64)type_of(owner);
    if ((category != PLAIN && category != VIEW) || map_value(&lacks_a_namespace, type)) return;
    Object namespace = python.namespace_of(owner, NULL);
    if (!namespace)
        return python.clear_error(), (void)(*map_entry(&lacks_a_namespace, type) = true);
    if (entry_of(namespace)) ptxstress_python_alias(owner, namespace);
    else add(namespace, walk), ptxstress_python_alias(namespace, owner);
    python.drop(namespace);
}

/* Shares everything reachable from `values`. The walk is breadth-first, so that each object is
 * named by its shortest path. */
EXPORT void ptxstress_python_share(Object values, Object holder, bool is_loading, bool is_lasting) {
    if (!shared && !(shared = reserve(0, MOST_OBJECTS * sizeof *shared))) give_up(NO_RESOURCES);
    struct Shared *entry = entry_of(holder);
    if (entry && category_of(holder) == BUFFER) expose_contents(entry); /* it may have grown */
    struct Walk walk = {entry ? (u32)(entry - shared) : 0, 0, is_loading, is_lasting};
    u32 next = shared_count;
    visit_referents(values, add, &walk);
    for (; next < shared_count; next++) {
        walk.holder = next, walk.position = 0;
        if (shared[next].object) add_namespace(shared[next].object, &walk);
        if (shared[next].object) visit_referents(shared[next].object, add, &walk);
    }
}
