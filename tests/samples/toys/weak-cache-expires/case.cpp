// Fault: a cache of weak pointers asks whether an entry has expired, and then takes it as if it could not
// have since.
// Truth: crash, two preemptions, two compiles of one mode. A makes the entry and is parked; B sees it alive
// and is parked; A drops the last reference, outside the lock; B gets null.
// Twin: it takes the entry first, and tests what it got.
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <sstream>
#include <string>

#include "../toy.hpp"

namespace {
struct Library { long checksum; };
std::mutex cache_mutex;
std::map<std::string, std::weak_ptr<Library>> cache;

std::shared_ptr<Library> load(const std::string &mode) {
    auto library = std::make_shared<Library>(Library{hash(mode)});
    cache[mode] = library;
    return library;
}
void compile_faulty(Job &job) {
    std::unique_lock hold(cache_mutex);
    auto &entry = cache[job.mode];
    auto library = entry.expired() ? load(job.mode) : entry.lock();
    hold.unlock();
    job.add(library->checksum);
}
void compile_fixed(Job &job) {
    std::unique_lock hold(cache_mutex);
    auto library = cache[job.mode].lock();
    if (!library) library = load(job.mode);
    hold.unlock();
    job.add(library->checksum);
}
}

EXPORT_BOTH
