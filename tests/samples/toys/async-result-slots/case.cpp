// Fault: functions are lowered by std::async, and each task leaves its result in a static slot.
// Truth: wrong output, one preemption, different modules. B runs between the end of A's tasks and A's
// reading of the slots. Only the compile's own threads write them.
// Twin: results come back through the futures.
#include <cstring>
#include <future>
#include <sstream>
#include <string>

#include "../toy.hpp"

namespace {
long lower(const std::string &name, int part) { return hash(name) + part; }

long results[2];
void compile_faulty(Job &job) {
    std::future<void> tasks[2];
    for (int part : {0, 1}) tasks[part] = std::async(std::launch::async, [&job, part] { results[part] = lower(job.name, part); });
    for (auto &task : tasks) task.get();
    job.add(results[0] * 3 + results[1]);
}
void compile_fixed(Job &job) {
    std::future<long> tasks[2];
    for (int part : {0, 1}) tasks[part] = std::async(std::launch::async, lower, job.name, part);
    long first = tasks[0].get();
    job.add(first * 3 + tasks[1].get());
}
}

EXPORT_BOTH
