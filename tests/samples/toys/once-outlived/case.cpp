// Fault: the thread that ran call_once patches one entry of 600 after that has returned.
// Truth: wrong output, one preemption, in a cold process. Only the job erf reads that entry.
// Twin: the entry is patched inside call_once.
#include <mutex>
#include <vector>
#include <map>
#include <stdexcept>
#include "../toy.hpp"
static std::vector<long> costs;
static std::once_flag once;
static void lower(Job &j, int bug) {
    bool mine = false;
    std::call_once(once, [&] {
        for (int i = 0; i < 600; i++)
            costs.push_back(i * 5 + 2);
        mine = true;
        if (!bug)
            costs[437] = 9;
    });
    if (mine && bug)
        costs[437] = 9;
    for (int i = 0; i < 200; i++)
        j.add(costs[(hash(j.name) + i) % 400]);
    if (j.mode == "m5")
        for (int i = 400; i < 500; i++)
            j.add(costs[i]);
}
static void compile_faulty(Job &j) { lower(j, 1); }
static void compile_fixed(Job &j) { lower(j, 0); }
EXPORT_BOTH
