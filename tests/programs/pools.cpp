// pools POOL FAULT THREADS FOLDER: six jobs, shared among the threads in one of the usual ways.
// Each race is a few instructions wide, so that stress alone would miss it.
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <deque>
#include <fstream>
#include <future>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

constexpr int JOBS = 6;
static std::string fault, folder;
static int threads;

static volatile int current_job;
static volatile int global_scale = 1, *heap_scale;
static std::atomic<int> serial_number;
static std::mutex gate_lock;
static std::condition_variable gate_opened;
static volatile bool is_gate_shut;

static void pass_the_gate() {
    std::unique_lock lock(gate_lock);
    while (is_gate_shut) gate_opened.wait(lock);
    is_gate_shut = true;
    lock.unlock();
    is_gate_shut = false;  // with no lock, so a thread that is about to wait misses the signal
    gate_opened.notify_all();
}

static int from_the_cache() {
    int value = 0;
    if (std::ifstream entry{"cache/entry"}) return entry >> value, value;
    mkdir("cache", 0777);
    std::ofstream("cache/entry") << 7;
    return 7;
}

// With the fault "heap+25", job 2 reads a word on the heap and job 5 resets it. Job 0 allocates it.
static int scale_for(int job) {
    static std::once_flag once;
    static std::mutex lock;
    std::call_once(once, [] { heap_scale = new int(1); });
    volatile int &scale = fault.find("heap") != fault.npos ? *heap_scale : global_scale;
    std::unique_lock held(lock, std::defer_lock);
    if (fault.find("locked") != fault.npos) held.lock();
    if (job == fault.end()[-1] - '0') scale = 0, scale = 1;
    return job == fault.end()[-2] - '0' ? scale : 0;
}

// Job 3 rewrites a whole table, of which job 5 reads one entry.
static int from_the_table(int job) {
    static volatile long table[1000];
    for (int n = 0; job == 3 && n < 1000; n++) table[n] = 1, table[n] = 0;
    return job == 5 ? table[900] : 0;
}

// Whichever job comes first fills a table, and says so before it has corrected the last entry.
static int from_the_library(int job) {
    static std::atomic<int> entries[JOBS], is_ready;
    static std::mutex lock;
    if (!is_ready) {
        std::lock_guard held(lock);
        if (!is_ready) {
            if (fault == "library") is_ready = 1;
            entries[JOBS - 1] = 7, is_ready = 1;
        }
    }
    return entries[job];
}

static volatile int frame_size;

// A job that finds the frame taken uses its own, except that job 4 still spills to the shared one.
static int frame_for(int job) {
    static std::mutex lock;
    std::unique_lock held(lock, std::try_to_lock);
    volatile int own = 0, &size = held ? frame_size : own;
    size = 0;
    if (job == 4) (fault == "spill" ? frame_size : size) += 8;
    return job == 4 ? 8 : size;
}

// A job that finds the list busy leaves an entry in its thread's own, which only job 5 looks at.
static int with_left_overs(int job) {
    static std::atomic<bool> is_busy;
    static thread_local volatile int staged;
    int value = job == 5 ? staged : 0;
    if (!is_busy.exchange(true)) is_busy = false;
    else if (staged = 1; fault != "left-over") staged = 0;
    return value;
}

static void compile(int job) {
    volatile unsigned hash = job;
    for (int n = 0; n < 2000; n++) hash = hash * 31 + std::to_string(n).size();
    int value = job;
    if (fault == "global") current_job = job, value = current_job;
    if (fault.find('+') != fault.npos) value += scale_for(job);
    if (fault == "lost-signal") pass_the_gate();
    if (fault == "table") value += from_the_table(job);
    if (fault.find("library") != fault.npos) value += from_the_library(job);
    if (fault.find("spill") != fault.npos) value += frame_for(job);
    if (fault.find("left-over") != fault.npos) value += with_left_overs(job);
    if (fault == "cache") value += from_the_cache();
    if (fault == "thread-count") value += 8 * threads;
    if (fault == "order") value = serial_number++;
    std::ofstream file(folder + "/job" + std::to_string(job) + ".ptx");
    file << ".version 6.0\n.target sm_70\n.address_size 64\n";
    if (fault == "path") file << ".file 1 \"" << folder << "/job.cu\"\n";
    file << ".visible .func shade()\n{\n.reg .b32 %r<2>;\nmov.u32 %r1, " << value << ";\nret;\n}\n";
}

template <class Work>
static void on_threads(int count, Work work) {
    std::vector<std::thread> pool;
    for (int n = 0; n < count; n++) pool.emplace_back(work, n);
    for (std::thread &thread : pool) thread.join();
}

static std::atomic<int> next_job;

static void by_counter(int) {
    for (int job; (job = next_job++) < JOBS;) compile(job);
}

static void by_slice(int thread) {
    for (int job = thread; job < JOBS; job += threads) compile(job);
}

static void with_async(void (*work)(int)) {
    std::vector<std::future<void>> pool;
    for (int n = 0; n < threads; n++) pool.push_back(std::async(std::launch::async, work, n));
}

static void with_a_queue() {
    static std::mutex lock;
    static std::condition_variable changed;
    static std::deque<int> jobs;
    static bool is_closed;
    std::vector<std::thread> pool;
    for (int n = 0; n < threads; n++)
        pool.emplace_back([] {
            for (;;) {
                std::unique_lock held(lock);
                changed.wait(held, [] { return is_closed || !jobs.empty(); });
                if (jobs.empty()) return;
                int job = jobs.front();
                jobs.pop_front(), held.unlock();
                compile(job);
            }
        });
    for (int job = 0; job < JOBS; job++) std::lock_guard{lock}, jobs.push_back(job), changed.notify_one();
    std::lock_guard{lock}, is_closed = true, changed.notify_all();
    for (std::thread &thread : pool) thread.join();
}

int main(int, char **words) {
    const std::string pool = words[1];
    fault = words[2], threads = std::stoi(words[3]), folder = words[4];
    if (pool == "counter") on_threads(threads, by_counter);
    if (pool == "plain-counter")
        on_threads(threads, [](int) {
            static volatile int next;
            for (int job; (job = next++) < JOBS;) compile(job);
        });
    if (pool == "slices") on_threads(threads, by_slice);
    if (pool == "async-counter") with_async(by_counter);
    if (pool == "async-slices") with_async(by_slice);
    if (pool == "queue") with_a_queue();
    if (pool == "waves")
        for (int first = 0; first < JOBS; first += threads)
            on_threads(std::min(threads, JOBS - first), [=](int n) { compile(first + n); });
    if (pool == "openmp") {
#pragma omp parallel for num_threads(threads)
        for (int job = 0; job < JOBS; job++) compile(job);
    }
    if (pool == "openmp-dynamic") {
#pragma omp parallel for num_threads(threads) schedule(dynamic)
        for (int job = 0; job < JOBS; job++) compile(job);
    }
    if (pool == "processes") {
        for (int n = 0; n < threads; n++)
            if (!fork()) by_slice(n), _exit(0);
        while (wait(nullptr) > 0) continue;
    }
}
