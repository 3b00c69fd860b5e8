/* Two threads, each with its own LLVM context, make LLVM print a warning. See docs/results.md.
 *
 *     cc -g -pthread errs.c -L"$LLVM/lib" -lLLVM -Wl,-rpath,"$LLVM/lib" -o errs
 *     valgrind --tool=helgrind ./errs
 */
#include <pthread.h>
#include <string.h>

/* From llvm-c/Core.h and llvm-c/IRReader.h, so that no headers are needed. */
void *LLVMContextCreate(void);
void *LLVMCreateMemoryBufferWithMemoryRangeCopy(const char *, size_t, const char *);
int LLVMParseIRInContext(void *context, void *buffer, void **module, char **message);

static const char IR[] = "!llvm.dbg.cu = !{!0}\n"
                         "!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1)\n"
                         "!1 = !DIFile(filename: \"k.c\", directory: \".\")\n";

static void *parse(void *unused) {
    void *module, *buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(IR, strlen(IR), "k.ll");
    char *message;
    LLVMParseIRInContext(LLVMContextCreate(), buffer, &module, &message);
    return unused;
}

int main(void) {
    parse(NULL); /* so that no one-time set-up is left for the threads */
    pthread_t threads[2];
    for (int n = 0; n < 2; n++) pthread_create(&threads[n], NULL, parse, NULL);
    for (int n = 0; n < 2; n++) pthread_join(threads[n], NULL);
}
