/* The part of the agent that watches Python's objects. ../../python/__init__.py has the overview.
 *
 * python_frames.c, python_reads.c and python_objects.c run as translated code, called by the
 * interpreter. So that one build serves every Python, they include none of its headers: the
 * functions and the three offsets that they need are given at run time. python_cells.c answers
 * their requests.
 * ../../python/wire.py repeats the numbers and structures. "The sensor" is the Python object in
 * ../../python/sensor.py.
 */
#pragma once

#include "agent.h"

typedef struct Object *Object;
typedef int (*Visitor)(Object, void *);

struct Interpreter {
    void (*set_trace)(void *, Object);
    Object (*code_of)(Object), (*globals_of)(Object);
    int (*offset_of)(Object);
    void (*keep)(Object), (*drop)(Object);
    int (*set_attribute)(Object, Object, Object);
    Object (*call_method)(Object, const char *, const char *, ...);
    u64 (*as_number)(Object), (*hash)(Object);
    void (*clear_error)(void), (*print_error)(void);
    void *(*slot_of)(Object, int);
    int (*has_referents)(Object);
    Object (*dict_of_module)(Object), (*function_of_method)(Object), (*self_of_builtin)(Object);
    Object (*namespace_of)(Object, void *);
    u64 (*code_of_builtin)(Object);
    int (*get_buffer)(Object, void *, int);
    void (*release_buffer)(void *);
    void *(*release_gil)(void);
    void (*take_gil)(void *);

    Object sensor, attach, builtins, none, yes, trace_name, opcodes_name;
    u64 type_at, frame_at, slots_at, has_gil, is_over;
};

extern struct Interpreter python;

/* What an object is, by its type. Those from MAPPING on have contents that can change. */
enum Category {
    UNKNOWN_CATEGORY,
    ATOM,
    PLAIN,
    TUPLE,
    MODULE,
    CLASS,
    FUNCTION,
    METHOD,
    BUILTIN,
    DESCRIPTOR,
    VIEW,
    WEAK,
    LOCK,
    MAPPING,
    FILLING_MAPPING,
    BOX,
    OPAQUE,
    BUFFER,
    ITERATOR,
    GENERATOR,
};

/* How far into its operands an operator or a native function may read. */
enum Reach { OPERANDS = 1, PAIRS, CONTAINERS, ATTRIBUTES, EVERYTHING };

#define WHOLE (1ull << 32) /* in place of the hash of a key: all of an object's contents */
#define LIFE (WHOLE + 1) /* likewise: whether a weakly referenced object is still alive */
#define TYPE_BASE 48 /* slot numbers for PyType_GetSlot */
#define TYPE_DEALLOCATOR 52
#define TYPE_TRAVERSE 71

static inline Object type_of(Object object) { return *(Object *)((u8 *)object + python.type_at); }
static inline u64 hash_of(Object key) { return (u32)python.hash(key); }

/* These check the result of a call to the sensor. An exception is our failure, not the
 * compiler's. */
Object answer_of(Object result);
u64 number_from(Object result);

bool is_a_guess_due(void);
enum Category category_of(Object object);
void visit_referents(Object object, Visitor visitor, void *argument);
EXPORT u64 ptxstress_python_location(Object object, u64 key); /* 0 unless the object is shared */
bool is_shared_from_before(Object object); /* it was shared before this phase */
static inline bool is_shared(Object object) { return ptxstress_python_location(object, 0); }
static inline bool is_a_mapping(Object object) {
    return category_of(object) == MAPPING || category_of(object) == FILLING_MAPPING;
}

void read_key(Object object, u64 key);
EXPORT void ptxstress_python_read_attribute(Object object, u64 key);
void read_item(Object container, Object key);
bool read_all(Object *operands, u64 count, enum Category changing);
bool is_shared_as(Object object, enum Category least);
EXPORT void ptxstress_python_read_inside(Object *operands, u64 count, enum Reach reach);
