// Fault: compiles in flight are shared through futures, under a key that leaves out the mode.
// Truth: wrong output, one preemption, the two modules named blend. B arrives while A's entry is there, and
// waits for A's result. There is no data race.
// Twin: the key has the mode too; compiles of one module still share a future.
#include <cstring>
#include <future>
#include <map>
#include <mutex>
#include <sstream>
#include <string>

#include "../toy.hpp"

namespace {
std::mutex mutex;
std::map<std::string, std::shared_future<long>> in_flight;

long lower_once(const Job &job, const std::string &key) {
    std::promise<long> promise;
    std::unique_lock hold(mutex);
    auto [entry, is_new] = in_flight.try_emplace(key, promise.get_future().share());
    std::shared_future<long> result = entry->second;
    hold.unlock();
    if (is_new) {
        promise.set_value(hash(job.name + job.mode));
        hold.lock();
        in_flight.erase(key);
        hold.unlock();
    }
    return result.get();
}
void compile_faulty(Job &job) { job.add(lower_once(job, job.name)); }
void compile_fixed(Job &job) { job.add(lower_once(job, job.name + "/" + job.mode)); }
}

EXPORT_BOTH
