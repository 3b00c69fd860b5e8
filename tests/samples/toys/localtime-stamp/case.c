// Fault: the source's date is expanded with localtime, whose result all threads share.
// Truth: wrong output, one preemption, different modules. B calls localtime between A's call and A's
// reading of the fields.
// Twin: localtime_r and strftime. It also asks a tool for its version through popen.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "../toy.h"

static void stamp(Job *job, const struct tm *date) { add(job, (date->tm_year + 1900) * 1000L + date->tm_yday); }
static void compile_faulty(Job *job) {
    time_t when = atol(job->mode);
    stamp(job, localtime(&when));
    add(job, 12);
}
static void compile_fixed(Job *job) {
    time_t when = atol(job->mode);
    struct tm date;
    char text[64];
    stamp(job, localtime_r(&when, &date));
    strftime(text, sizeof text, "%F %T %Z", &date);
    long version = 12;
    FILE *tool = popen("echo 12", "re");
    if (tool) {
        if (fgets(text, sizeof text, tool)) version = atol(text);
        pclose(tool);
    }
    add(job, version);
}

EXPORT_BOTH
