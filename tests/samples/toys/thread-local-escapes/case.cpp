// Fault: each thread has its own builder, but the emitter reaches it through a global pointer to the
// current one.
// Truth: wrong output, one preemption, different modules. B points the global at its own builder between
// A's store and A's load. If B's thread has ended, A reads freed memory.
// Twin: the pointer is thread-local too.
#include <cstring>
#include <sstream>
#include <string>
#include <vector>

#include "../toy.hpp"

namespace {
struct Builder { std::vector<long> values; };
thread_local Builder builder;
void build(const Job &job) { builder.values.assign(1, hash(job.name)); }

Builder *volatile current;
void compile_faulty(Job &job) {
    build(job);
    current = &builder;
    job.add(current->values.back());
}

thread_local Builder *volatile own_current;
void compile_fixed(Job &job) {
    build(job);
    own_current = &builder;
    job.add(own_current->values.back());
}
}

EXPORT_BOTH
