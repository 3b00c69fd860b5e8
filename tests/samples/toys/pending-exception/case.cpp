// Fault: an exception that must cross a C callback is kept in a global, and thrown again beyond it.
// Truth: wrong output, one preemption. A, in mode exact, stores its exception; B takes it, and falls back
// to the slow selector in A's place.
// Twin: the exception is kept by the caller. It also writes a remark to std::cerr.
#include <cstring>
#include <exception>
#include <iostream>
#include <mutex>
#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>

#include "../toy.hpp"

namespace {
void select_fast(const Job &job) { if (job.mode == "exact") throw std::domain_error("no pattern for " + job.name); }
std::exception_ptr through_callback(const Job &job) noexcept {
    try { select_fast(job); } catch (...) { return std::current_exception(); }
    return nullptr;
}
long selector(std::exception_ptr error) {
    try { if (error) std::rethrow_exception(error); } catch (const std::domain_error &) { return 2; }
    return 1;
}

std::mutex pending_mutex;
std::exception_ptr pending;
void compile_faulty(Job &job) {
    if (auto error = through_callback(job)) { std::lock_guard hold(pending_mutex); pending = error; }
    std::unique_lock hold(pending_mutex);
    auto error = std::exchange(pending, nullptr);
    hold.unlock();
    job.add(selector(error));
}
void compile_fixed(Job &job) {
    long used = selector(through_callback(job));
    if (used == 2) std::cerr << "remark: " << job.name << " took selector " << used << std::endl;
    job.add(used);
}
}

EXPORT_BOTH
