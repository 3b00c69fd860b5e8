/* Logs what an instruction, or a call of native code, reads of Python's shared objects. */
#include "python.h"

#define LAYERS 4 /* how many nested iterators and views are followed to reach a container */
#define MOST_INSIDE 16384 /* how many references are followed from one call's arguments */

void read_key(Object object, u64 key) {
    u64 location = ptxstress_python_location(object, key);
    if (location) ptxstress_request(PYTHON_READ, location, 0, 0, 0);
}

static bool has_met_an_iterator; /* a shared one, which a `zip` around it would advance, say */

/* A buffer may be a view too: a field of a ctypes structure is a new object at each use. */
static bool may_be_a_view(enum Category category) { return category == VIEW || category == BUFFER; }

static int read_whole(Object object, void *layer) {
    enum Category category = object ? category_of(object) : ATOM;
    bool is_a_layer =
        may_be_a_view(category) || category == ITERATOR || (category == TUPLE && layer);
    if (is_a_layer && (u64)layer < LAYERS) visit_referents(object, read_whole, (u8 *)layer + 1);
    if (category >= MAPPING) read_key(object, WHOLE);
    has_met_an_iterator |= category == ITERATOR && is_shared(object);
    return 0;
}

static int read_from_a_class(Object object, void *key) {
    if (object && category_of(object) == CLASS) ptxstress_python_read_attribute(object, (u64)key);
    return 0;
}

/* The sensor logs a write to a class's attribute for each of its subclasses too. So the bases are
 * only read for a class that may be newer than such a write. */
void ptxstress_python_read_attribute(Object object, u64 key) {
    enum Category category = category_of(object);
    if (category == ATOM) return;
    read_key(category == MODULE ? python.dict_of_module(object) : object, key);
    if (category == OPAQUE) read_key(object, WHOLE);
    if (category == BUFFER) read_whole(object, 0);
    if (category == VIEW) visit_referents(object, read_from_a_class, (void *)key); /* `super()` */
    Object type = type_of(object);
    if (category == CLASS && type != type_of(type)) read_from_a_class(type, (void *)key);
    if (category == WEAK) read_key(object, LIFE);
    if (category == MODULE || category == FUNCTION) return;
    for (Object class = category == CLASS ? object : type; class;
         class = is_shared_from_before(class) ? NULL : python.slot_of(class, TYPE_BASE))
        if (class != object) read_key(class, key);
}

void read_item(Object container, Object key) {
    if (!is_a_mapping(container)) return (void)read_whole(container, 0);
    if (!is_shared(container)) return;
    read_key(container, hash_of(key));
    python.clear_error(); /* if the key is unhashable, the instruction raises that itself */
}

static bool has_met_a_buffer; /* a shared one */

static int find_buffer(Object object, void *layer) {
    enum Category category = object ? category_of(object) : ATOM;
    if (may_be_a_view(category) && (u64)layer < LAYERS)
        visit_referents(object, find_buffer, (u8 *)layer + 1);
    has_met_a_buffer |= category == BUFFER && is_shared(object);
    return 0;
}

/* Whether the object is shared and of category `least` or later, or is a view of a shared
 * buffer. */
bool is_shared_as(Object object, enum Category least) {
    has_met_a_buffer = false;
    if (least <= BUFFER) find_buffer(object, 0);
    return has_met_a_buffer || (category_of(object) >= least && is_shared(object));
}

/* Logs a read of each operand's contents. Returns whether one is shared and of category `changing`
 * or later, and so may be changed by this use, as an iterator is. */
bool read_all(Object *operands, u64 count, enum Category changing) {
    bool may_change = has_met_an_iterator = false;
    for (u64 n = 0; n < count; n++)
        read_whole(operands[n], 0), may_change |= is_shared_as(operands[n], changing);
    return may_change || has_met_an_iterator;
}

/* ---- Inside the operands ----
 *
 * `json.dumps(table)` and `table == usual` read the lists in the table, with no instruction that
 * shows it. They are taken to read everything within their reach, and the nearest objects first. */

static struct {
    Object queue[MOST_INSIDE];
    u64 count, references, number;
    struct Map met_in; /* for each object, the number of the last walk that met it */
} walk;

static int enqueue(Object object, void *unused) {
    if (walk.references++ >= MOST_INSIDE) return 1;
    if (!object || category_of(object) == ATOM) return 0;
    u64 *met_in = map_entry(&walk.met_in, (u64)object);
    if (*met_in != walk.number) *met_in = walk.number, walk.queue[walk.count++] = object;
    return 0;
}

/* Logs a read of one object. Returns whether the reach goes on to the objects that it holds. */
static bool read_one(Object object, enum Reach reach) {
    enum Category category = category_of(object);
    if (category == MODULE) object = python.dict_of_module(object);
    bool has_attributes = category == PLAIN || category == CLASS || category == MODULE;
    if (category >= MAPPING || (has_attributes && reach >= ATTRIBUTES)) read_key(object, WHOLE);
    switch (category) {
    case PLAIN: return reach == EVERYTHING;
    case BUILTIN: /* such as `ranks.get`, given as the key of a sort */
    case OPAQUE: return reach >= ATTRIBUTES;
    case TUPLE:
    case VIEW:
    case MAPPING:
    case FILLING_MAPPING:
    case BOX:
    case ITERATOR: return true;
    default: return false;
    }
}

EXPORT void ptxstress_python_read_inside(Object *operands, u64 count, enum Reach reach) {
    for (u64 n = 0; n < count && reach == PAIRS; n++)
        if (operands[n] && (category_of(operands[n]) == TUPLE || category_of(operands[n]) == BOX))
            visit_referents(operands[n], read_whole, 0);
    if (reach <= PAIRS) return;
    walk.count = walk.references = 0, walk.number++;
    for (u64 n = 0; n < count; n++) enqueue(operands[n], NULL);
    for (u64 n = 0; n < walk.count; n++)
        if (read_one(walk.queue[n], reach)) visit_referents(walk.queue[n], enqueue, NULL);
}
