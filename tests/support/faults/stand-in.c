/* As much of LLVM's C API as a compile calls. It emits an empty function of the module's first
   name, and shares nothing. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct buffer { size_t size; char text[]; };

void LLVMInitializeNVPTXTargetInfo(void) {}
void LLVMInitializeNVPTXTarget(void) {}
void LLVMInitializeNVPTXTargetMC(void) {}
void LLVMInitializeNVPTXAsmPrinter(void) {}
void *LLVMContextCreate(void) { return malloc(1); }
void *LLVMCreateTargetMachine(void) { return malloc(1); }
void LLVMContextDispose(void *context) { free(context); }
void LLVMDisposeTargetMachine(void *machine) { free(machine); }
void LLVMDisposeModule(void *module) { free(module); }
void LLVMDisposeMemoryBuffer(void *buffer) { free(buffer); }
void LLVMSetTarget(void) {}
void LLVMDisposeMessage(void) {}
int LLVMVerifyModule(void) { return 0; }
int LLVMGetTargetFromTriple(void) { return 0; }
const char *LLVMGetTarget(void *module) { return "nvptx64-nvidia-cuda"; }
const char *LLVMGetBufferStart(struct buffer *buffer) { return buffer->text; }
size_t LLVMGetBufferSize(struct buffer *buffer) { return buffer->size; }

void *LLVMCreateMemoryBufferWithMemoryRangeCopy(const char *bytes, size_t size) {
    struct buffer *buffer = calloc(1, sizeof *buffer + size + 1);
    buffer->size = size;
    memcpy(buffer->text, bytes, size);
    return buffer;
}

int LLVMParseIRInContext(void *context, void *buffer, void **module) {
    *module = buffer;
    return 0;
}

int LLVMTargetMachineEmitToMemoryBuffer(void *machine, struct buffer *module, int type,
                                        char **message, void **buffer) {
    char ptx[512];
    const char *name = strchr(module->text, '@') + 1;
    int size = snprintf(ptx, sizeof ptx,
                        ".version 6.0\n.target sm_70\n.address_size 64\n"
                        ".visible .func %.*s()\n{\nret;\n}\n//%*s\n",
                        (int)strcspn(name, "("), name, (int)(module->size % 256), "");
    *buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(ptx, size);
    return 0;
}
