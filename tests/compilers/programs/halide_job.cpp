// The manual's native function for Halide. Each input file is a job: here, a blur's radius.
#include <Halide.h>
#include <ptxstress.h>

PTXSTRESS_EXPORT int compile_ptx(const char *job, size_t, char **output) try {
    using namespace Halide;
    Var x("x"), block("block"), thread("thread");
    ImageParam image(Float(32), 1, "image");
    RDom near(0, atoi(job), "near");
    Func blur("blur");
    blur(x) = sum(image(x + near));
    blur.gpu_tile(x, block, thread, 64);
    Module module = blur.compile_to_module({image}, "blur", Target("host-cuda-cuda_capability_70"));
    Buffer<> ptx = module.get_device_code_buffer();
    return ptxstress_ptx(output, std::string((char *)ptx.data(), ptx.size_in_bytes()).c_str());
} catch (const Halide::Error &error) {
    return ptxstress_error(output, error.what());
}
