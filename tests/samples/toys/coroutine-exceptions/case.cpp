// Fault: a static is written while an exception unwinds 30 frames inside a ucontext coroutine.
// Truth: wrong output, one preemption, different modules.
// Twin: the value is kept on the stack.
#include <mutex>
#include <vector>
#include <map>
#include <stdexcept>
#include "../toy.hpp"
#include <ucontext.h>
static volatile long unwound_at;
static std::mutex mu;
static std::map<long, long> pool;
struct Co {
    ucontext_t main, self;
    volatile long *slot;
    long seed, out;
};
struct Frame {
    Co *c;
    int d;
    ~Frame() {
        if (d == 17)
            *c->slot = c->seed + d;
        std::lock_guard g(mu);
        c->out += pool.emplace(d % 4, d % 4 * 3).first->second;
    }
};
__attribute__((noinline)) static long descend(Co *c, int d) {
    Frame f{c, d};
    if (d == 30)
        throw std::runtime_error("no pattern");
    if (d == 9)
        swapcontext(&c->self, &c->main);
    return descend(c, d + 1) + 1;
}
static void body(unsigned lo, unsigned hi) {
    Co *c = (Co *)((unsigned long)hi << 32 | lo);
    try {
        try {
            descend(c, 0);
        } catch (std::logic_error &) {
            abort();
        } catch (...) {
            throw;
        }
    } catch (std::exception &e) {
        c->out += *c->slot + strlen(e.what());
    }
}
static void lower(Job &j, int bug) {
    volatile long local = 0;
    Co c{};
    c.slot = bug ? &unwound_at : &local;
    c.seed = hash(j.name);
    std::vector<char> stack(65536);
    getcontext(&c.self);
    c.self.uc_stack = {stack.data(), 0, stack.size()};
    c.self.uc_link = &c.main;
    makecontext(&c.self, (void (*)())body, 2, (unsigned)(unsigned long)&c,
                (unsigned)((unsigned long)&c >> 32));
    swapcontext(&c.main, &c.self);
    j.add(c.out);
    swapcontext(&c.main, &c.self);
    j.add(c.out);
}
static void compile_faulty(Job &j) { lower(j, 1); }
static void compile_fixed(Job &j) { lower(j, 0); }
EXPORT_BOTH
