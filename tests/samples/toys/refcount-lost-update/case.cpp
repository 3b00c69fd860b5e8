// Fault: the shared data layout has an intrusive count of references that is not atomic.
// Truth: wrong output, two preemptions, any two compiles. A loads the count 1 to raise it; B raises it and
// is parked; A stores 2 and ends, leaving 1; B drops it to 0, which destroys the layout. The next compile
// reads the wreck.
// Twin: std::shared_ptr and std::weak_ptr, copied by every compile.
#include <cstring>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

#include "../toy.hpp"

namespace {
struct Layout {
    volatile int references = 1;
    long pointer_bits = 64;
    // One instruction each, as an optimiser makes of ++references and --references.
    void retain() { asm volatile("incl %0" : "+m"(references)); }
    void release() {
        bool is_last;
        asm volatile("decl %0" : "+m"(references), "=@ccz"(is_last));
        if (is_last) pointer_bits = 0;  // Its pool would now hand the object out again.
    }
};
Layout *const layout = new Layout;
void compile_faulty(Job &job) {
    layout->retain();
    job.add(layout->pointer_bits);
    layout->release();
}

const std::shared_ptr<const Layout> shared_layout = std::make_shared<Layout>();
const std::weak_ptr<const Layout> weak_layout = shared_layout;
void compile_fixed(Job &job) {
    std::vector<std::shared_ptr<const Layout>> holders(4, shared_layout);
    holders.push_back(weak_layout.lock());
    job.add(holders.back()->pointer_bits);
}
}

EXPORT_BOTH
