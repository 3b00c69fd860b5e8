// Fault: a compile finds its pass's index in a sorted registry, and fetches it in a second locked region.
// Passes register when first needed.
// Truth: wrong output, one preemption, early in a process only. A, in mode fast, has its index; B registers
// exact in front of it. There is no data race.
// Twin: the pass is found and fetched under one std::shared_mutex.
#include <algorithm>
#include <cstring>
#include <mutex>
#include <shared_mutex>
#include <sstream>
#include <string>
#include <vector>

#include "../toy.hpp"

namespace {
using Pass = std::pair<std::string, long>;
std::shared_mutex registry_mutex;
std::vector<Pass> registry;

std::vector<Pass>::iterator place(const std::string &name) { return std::lower_bound(registry.begin(), registry.end(), Pass(name, 0)); }
void require(const std::string &name) {
    std::unique_lock hold(registry_mutex);
    auto at = place(name);
    if (at == registry.end() || at->first != name) registry.emplace(at, name, hash(name));
}
size_t index_of(const std::string &name) { std::shared_lock hold(registry_mutex); return place(name) - registry.begin(); }
long pass_at(size_t index) { std::shared_lock hold(registry_mutex); return registry[index].second; }

void compile_faulty(Job &job) {
    require(job.mode);
    job.add(pass_at(index_of(job.mode)));
}
void compile_fixed(Job &job) {
    require(job.mode);
    std::shared_lock hold(registry_mutex);
    job.add(place(job.mode)->second);
}
}

EXPORT_BOTH
