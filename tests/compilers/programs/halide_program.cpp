// A program that compiles four blurs with Halide on a pool of threads: halide_program THREADS FOLDER
#include <Halide.h>

#include <atomic>
#include <fstream>
#include <thread>

static void compile(int radius, const std::string &folder) {
    using namespace Halide;
    Var x("x"), block("block"), thread("thread");
    ImageParam image(Float(32), 1, "image");
    RDom near(0, radius, "near");
    Func blur("blur");
    blur(x) = sum(image(x + near));
    blur.gpu_tile(x, block, thread, 64);
    Module module = blur.compile_to_module({image}, "blur", Target("host-cuda-cuda_capability_70"));
    Buffer<> ptx = module.get_device_code_buffer();
    std::ofstream(folder + "/blur" + std::to_string(radius) + ".ptx") << (const char *)ptx.data();
}

int main(int, char **words) {
    std::atomic<int> next = 0;
    std::vector<std::thread> pool;
    for (int count = atoi(words[1]); count--;)
        pool.emplace_back([&] {
            for (int job; (job = next++) < 4;) compile(job + 2, words[2]);
        });
    for (std::thread &thread : pool) thread.join();
}
