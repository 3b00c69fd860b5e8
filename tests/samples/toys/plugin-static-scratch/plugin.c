// The constant folder. Only fold_r may be called from several threads.
static volatile long accumulator;

long fold(const char *text) {
    for (accumulator = 0; *text; text++) accumulator = accumulator * 3 + *text;
    return accumulator;
}

long fold_r(const char *text) {
    long sum = 0;
    for (; *text; text++) sum = sum * 3 + *text;
    return sum;
}
