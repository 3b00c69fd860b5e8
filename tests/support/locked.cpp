// Two compilers with a mutex around all of a compile. Only one of them needs it.
#include <ptxstress.h>

#include <mutex>
#include <string>

#ifdef PROGRAM  // its job also writes a file, which takes long on a busy machine
#define STEPS 10000000
#else
#define STEPS 1000000
#endif

namespace {
std::mutex compile_lock, count_lock;
volatile int current_job, compiles;

int compile(const char *job, char **output, bool is_racy) {
    std::lock_guard<std::mutex> whole(compile_lock);
    volatile unsigned hash = 0;
    if (is_racy) current_job = atoi(job);
    for (int n = 0; n < STEPS; n++) hash = hash * 31 + n;
    int value = is_racy ? current_job : atoi(job);
    {
        std::lock_guard<std::mutex> counting(count_lock);  // which must stay on
        compiles = value;
        value = compiles;
    }
    std::string ptx = ".version 6.0\n.target sm_70\n.address_size 64\n.visible .func f()\n{\n"
                      ".reg .b32 %r<2>;\nmov.u32 %r1, " + std::to_string(value) + ";\nret;\n}\n";
    return ptxstress_ptx(output, ptx.c_str());
}
}  // namespace

PTXSTRESS_EXPORT int needs_it(const char *job, size_t, char **output) {
    return compile(job, output, true);
}

PTXSTRESS_EXPORT int does_not_need_it(const char *job, size_t, char **output) {
    return compile(job, output, false);
}

#ifdef PROGRAM  // program needs_it|does_not_need_it THREADS FOLDER
#include <atomic>
#include <fstream>
#include <thread>
#include <vector>

int main(int, char **words) {
    std::atomic<int> next{0};
    std::vector<std::thread> pool(atoi(words[2]));
    for (auto &thread : pool)
        thread = std::thread([&] {
            for (int job; (job = next++) < 6;) {
                char *ptx;
                compile(std::to_string(job).c_str(), &ptx, words[1][0] == 'n');
                std::ofstream(std::string(words[3]) + "/" + std::to_string(job) + ".ptx") << ptx;
            }
        });
    for (auto &thread : pool) thread.join();
}
#endif
