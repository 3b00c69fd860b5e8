// Fault: strtok, among calls that the C and C++ libraries make safe themselves.
// Truth: wrong output, one preemption.
// Twin: the same calls without strtok.
#include <cstdio>
#include <iostream>
#include <regex>

#include "../toy.hpp"

namespace {
void compile_fixed(Job &job) {
    if (FILE *file = fopen("/dev/null", "r")) fclose(file);
    printf("%.0s", job.name.c_str());
    std::cerr << "";
    job.add(std::regex_search(job.mode, std::regex("^f.st$")));
}
void compile_faulty(Job &job) {
    compile_fixed(job);
    std::string words = job.name + " " + job.mode;
    strtok(words.data(), " ");
    const char *second = strtok(nullptr, " ");
    job.add(second ? hash(second) : 0);
}
}

EXPORT_BOTH
