// Fault: double-checked set-up publishes the table of intrinsics before it fills it.
// Truth: wrong output or a crash, one preemption, first use only. B looks up while A has published the
// table and not yet filled it.
// Twin: std::call_once. It also matches names with a shared std::regex, and with one of its own.
#include <atomic>
#include <cstring>
#include <map>
#include <mutex>
#include <regex>
#include <sstream>
#include <string>

#include "../toy.hpp"

namespace {
using Table = std::map<std::string, long>;
void fill(Table &table) { table["exact"] = 11; table["small"] = 17; table["fast"] = 23; }
long look_up(const Table &table, const std::string &mode) {
    auto found = table.find(mode);
    return found == table.end() ? -1 : found->second;
}

std::atomic<Table *> intrinsics;
std::mutex set_up_mutex;
void compile_faulty(Job &job) {
    if (!intrinsics) {
        std::lock_guard<std::mutex> hold(set_up_mutex);
        if (!intrinsics) fill(*(intrinsics = new Table));
    }
    job.add(look_up(*intrinsics, job.mode));
}

std::once_flag once;
Table safe_intrinsics;
void compile_fixed(Job &job) {
    std::call_once(once, [] { fill(safe_intrinsics); });
    static const std::regex identifier("[A-Za-z_]\\w*");
    std::string mode = std::regex_replace(job.mode, std::regex("\\s+|[[:punct:]]"), "");
    job.add(std::regex_match(job.name, identifier) ? look_up(safe_intrinsics, mode) : -1);
}
}

EXPORT_BOTH
