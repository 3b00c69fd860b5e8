// Fault: the engine is made on first use with no guard, so a second one replaces it and loses a registered module.
#include <map>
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

struct Engine {
    std::mutex mutex;
    std::multimap<std::string, int> modules;
};
static Engine *engine;

static int build(Engine *(*get)(), const char *input, size_t size, char **output) {
    Job job = parse(input, size);
    {
        Engine *e = get();
        std::lock_guard<std::mutex> hold(e->mutex);
        if (!e->modules.count(job.name)) e->modules.emplace(job.name, job.steps);
    }
    std::string body;
    for (int i = 0; i < job.steps; i++) body += "add.f32 %f1, %f1, " + std::to_string(i) + ".0;\n";
    Engine *e = get();
    std::lock_guard<std::mutex> hold(e->mutex);
    if (!e->modules.count(job.name)) {
        *output = strdup("the module is not in the engine");
        return 1;
    }
    return finish(job, body, output);
}

extern "C" int faulty(const char *input, size_t size, char **output) {
    return build([] { return engine ? engine : engine = new Engine; }, input, size, output);
}

extern "C" int fixed(const char *input, size_t size, char **output) {
    return build([] { static Engine *once = new Engine; return once; }, input, size, output);
}
