// Fault: the back end runs on one pool thread, started by the first compile. One task sets its thread-local
// option, and the next task uses it.
// Truth: wrong output, one preemption, modules of different modes. B's tasks fall between A's two. Only the
// pool's thread touches the option, and there is no data race.
// Twin: one task does both.
#include <condition_variable>
#include <cstring>
#include <deque>
#include <future>
#include <mutex>
#include <sstream>
#include <string>
#include <thread>

#include "../toy.hpp"

namespace {
class Pool {
    std::mutex mutex;
    std::condition_variable has_work;
    std::deque<std::packaged_task<long()>> queue;
    void serve() {
        for (;;) {
            std::unique_lock hold(mutex);
            has_work.wait(hold, [this] { return !queue.empty(); });
            auto task = std::move(queue.front());
            queue.pop_front();
            hold.unlock();
            task();
        }
    }
public:
    Pool() { std::thread(&Pool::serve, this).detach(); }
    template <class Work> long run(Work work) {
        std::unique_lock hold(mutex);
        auto result = queue.emplace_back(work).get_future();
        hold.unlock();
        has_work.notify_one();
        return result.get();
    }
};
Pool &pool() { static Pool *only = new Pool; return *only; }
thread_local long option;

void compile_faulty(Job &job) {
    pool().run([&] { return option = hash(job.mode); });
    job.add(pool().run([&] { return option + job.steps; }));
}
void compile_fixed(Job &job) {
    job.add(pool().run([&] { option = hash(job.mode); return option + job.steps; }));
}
}

EXPORT_BOTH
