// Fault: a process-wide option is set for one compile and restored after it; each access is locked, the scope is not.
#include <mutex>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <string>

struct Job { std::string name, mode; int steps = 0; };
static Job parse(const char *input, size_t size) {
    Job job;
    std::istringstream(std::string(input, size)) >> job.name >> job.steps >> job.mode;
    return job;
}
static int finish(const Job &job, const std::string &body, char **output, const std::string &top = "") {
    std::string ptx = ".version 7.0\n.target sm_70\n.address_size 64\n" + top + ".visible .entry " + job.name +
        "(.param .u64 p)\n{\n.reg .f32 %f<2>;\n.reg .b64 %rd<2>;\nld.param.u64 %rd1, [p];\nld.f32 %f1, [%rd1];\n" +
        body + "st.f32 [%rd1], %f1;\nret;\n}\n";
    *output = strdup(ptx.c_str());
    return 0;
}

static std::mutex option_mutex, scope_mutex;
static bool approximate_division = false;

static bool swap_option(bool value) {
    std::lock_guard<std::mutex> hold(option_mutex);
    std::swap(value, approximate_division);
    return value;
}
static bool read_option() {
    std::lock_guard<std::mutex> hold(option_mutex);
    return approximate_division;
}

extern "C" int faulty(const char *input, size_t size, char **output) {
    Job job = parse(input, size);
    bool before = swap_option(job.mode == "fast");
    std::string body;
    for (int i = 0; i < job.steps; i++)
        body += std::string(read_option() ? "div.approx" : "div.rn") + ".f32 %f1, %f1, " + std::to_string(i + 2) + ".0;\n";
    swap_option(before);
    return finish(job, body, output);
}

extern "C" int fixed(const char *input, size_t size, char **output) {
    std::lock_guard<std::mutex> hold(scope_mutex);
    return faulty(input, size, output);
}
