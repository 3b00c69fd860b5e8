// Fault: the process's locale is switched to the source's encoding to measure a string literal.
// Truth: wrong output, one preemption. B puts the C locale back between A's setlocale and A's measuring; A
// must be a utf8 module. It needs the locale C.UTF-8.
// Twin: newlocale and uselocale, which affect one thread.
#define _GNU_SOURCE
#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../toy.h"

static void measure(Job *job) { add(job, (long)mbstowcs(NULL, "gr\xc3\xb6\xc3\x9f" "e", 0)); }
static void compile_faulty(Job *job) {
    setlocale(LC_CTYPE, is(job, "utf8") ? "C.UTF-8" : "C");
    measure(job);
    setlocale(LC_CTYPE, "C");
}

static pthread_once_t once = PTHREAD_ONCE_INIT;
static locale_t utf8, ascii;
static void make_locales(void) {
    utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", 0);
    ascii = newlocale(LC_CTYPE_MASK, "C", 0);
    locale_t before = uselocale(utf8);
    if (mbstowcs(NULL, "a", 0) != 1) abort(); /* This loads the converter, once. */
    uselocale(before);
}
static void compile_fixed(Job *job) {
    pthread_once(&once, make_locales);
    locale_t before = uselocale(is(job, "utf8") ? utf8 : ascii);
    measure(job);
    uselocale(before);
}

EXPORT_BOTH
