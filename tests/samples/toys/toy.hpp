// What the toy compilers in C++ have in common. A job is a name, a number of steps and a mode.
#include <cstring>
#include <sstream>
#include <string>

namespace {
struct Job {
    std::string name, mode, body;
    int steps = 0;
    Job(const char *input, size_t size) { std::istringstream(std::string(input, size)) >> name >> steps >> mode; }
    void add(long value) { body += "add.s64 %rd2, %rd2, " + std::to_string(value) + ";\n"; }
    int finish(char **output) {
        for (int i = 0; i < steps; i++) add(i + 1);
        std::ostringstream ptx;
        ptx << ".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry " << name << "(.param .u64 p)\n{\n"
            << ".reg .b64 %rd<3>;\nld.param.u64 %rd1, [p];\nld.u64 %rd2, [%rd1];\n" << body << "st.u64 [%rd1], %rd2;\nret;\n}\n";
        *output = strdup(ptx.str().c_str());
        return 0;
    }
};
inline long hash(const std::string &text) {
    long value = 7;
    for (unsigned char letter : text) value = (value * 31 + letter) % 1000003;
    return value;
}
}

#define EXPORT(name) \
    extern "C" int name(const char *input, size_t size, char **output) { \
        Job job(input, size); \
        compile_##name(job); \
        return job.finish(output); \
    }
#define EXPORT_BOTH EXPORT(faulty) EXPORT(fixed)
