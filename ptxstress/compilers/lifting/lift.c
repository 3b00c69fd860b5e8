/* Lifts chosen locks: locking or unlocking them does nothing, which tests whether they are needed.
 *
 * Each loaded library calls the C library through its global offset table (GOT). This file points
 * the GOT entries of the pthread lock functions at stand-ins. A stand-in returns success at once if
 * the lock lies inside a lifted variable, and otherwise calls the real function.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define PAGE 4096
#define MOST_LIFTED 64
// clang-format off
#define FUNCTIONS(X) \
    X(pthread_mutex_lock) X(pthread_mutex_trylock) X(pthread_mutex_timedlock) \
    X(pthread_mutex_clocklock) X(pthread_mutex_unlock) \
    X(pthread_rwlock_wrlock) X(pthread_rwlock_trywrlock) X(pthread_rwlock_rdlock) \
    X(pthread_rwlock_tryrdlock) X(pthread_rwlock_unlock) \
    X(pthread_rwlock_timedwrlock) X(pthread_rwlock_clockwrlock) \
    X(pthread_rwlock_timedrdlock) X(pthread_rwlock_clockrdlock) \
    X(pthread_spin_lock) X(pthread_spin_trylock) X(pthread_spin_unlock)
// clang-format on

typedef int (*Function)(uintptr_t, void *, void *);

static struct {
    uintptr_t start, size;
} lifted[MOST_LIFTED];
static int lifted_count;

/* Defines a stand-in. It tail-calls the real function, so the tracer sees the original caller. */
#define DEFINE(name)                                                           \
  static Function real_##name;                                                 \
  static int name##_(uintptr_t lock, void *a, void *b) {                       \
    for (int n = 0; n < lifted_count; n++)                                     \
      if (lock - lifted[n].start < lifted[n].size)                             \
        return 0;                                                              \
    __attribute__((musttail)) return real_##name(lock, a, b);                  \
  }
FUNCTIONS(DEFINE)

static Function stand_in_for(const char *symbol) {
#define FIND(name)                                                             \
  if (!strcmp(symbol, #name))                                                  \
    return (real_##name = dlsym(RTLD_DEFAULT, #name)) ? name##_ : 0;
    FUNCTIONS(FIND)
    return 0;
}

static int divert(struct dl_phdr_info *image, size_t size, void *has_failed) {
    uintptr_t base = image->dlpi_addr, entries[DT_NUM] = {0};
    for (const Elf64_Phdr *part = image->dlpi_phdr; part < image->dlpi_phdr + image->dlpi_phnum;
         part++)
        for (Elf64_Dyn *each = (void *)(base + part->p_vaddr);
             part->p_type == PT_DYNAMIC && each->d_tag; each++)
            if (each->d_tag < DT_NUM) entries[each->d_tag] = each->d_un.d_val;
    const uintptr_t tables[][2] = {{entries[DT_JMPREL], entries[DT_PLTRELSZ]},
                                   {entries[DT_RELA], entries[DT_RELASZ]}};
    for (int n = 0; n < 2; n++) {
        const Elf64_Rela *each = (void *)tables[n][0], *end = each + tables[n][1] / sizeof *each;
        for (; each < end; each++) {
            uint32_t type = ELF64_R_TYPE(each->r_info);
            if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) continue;
            const Elf64_Sym *symbol = (Elf64_Sym *)entries[DT_SYMTAB] + ELF64_R_SYM(each->r_info);
            Function stand_in = stand_in_for((char *)entries[DT_STRTAB] + symbol->st_name);
            uintptr_t slot = base + each->r_offset;
            if (!stand_in) continue;
            if (mprotect((void *)(slot & -PAGE), PAGE, PROT_READ | PROT_WRITE))
                *(bool *)has_failed = true;
            else *(Function *)slot = stand_in;
        }
    }
    return 0;
}

/* Lifts the locks in the `size` bytes at `offset` in a loaded library. Returns true on success. */
__attribute__((visibility("default"))) int ptxstress_lift(const char *library, uint64_t offset,
                                                          uint64_t size) {
    char *program = realpath("/proc/self/exe", 0);
    bool is_the_program = program && !strcmp(program, library);
    free(program);
    struct link_map *loaded = dlopen(is_the_program ? 0 : library, RTLD_LAZY | RTLD_NOLOAD);
    bool has_failed = !loaded || lifted_count == MOST_LIFTED;
    if (has_failed) return false;
    lifted[lifted_count].start = loaded->l_addr + offset, lifted[lifted_count++].size = size;
    dl_iterate_phdr(divert, &has_failed);
    return !has_failed;
}

/* For a whole program, this library is preloaded. Each line of PTXSTRESS_LIFT has a variable's
 * offset, size, file and name, separated by tabs. The name of each variable that is lifted is
 * appended to the file that PTXSTRESS_LIFT_PROOF names. */
__attribute__((constructor)) static void lift_in_a_program(void) {
    const char *row = getenv("PTXSTRESS_LIFT"), *proof = getenv("PTXSTRESS_LIFT_PROOF");
    char file[4096], name[4096];
    uint64_t offset, size;
    const char *format = "%lu\t%lu\t%4095[^\t]\t%4095[^\n]\n%n";
    for (int used; row && sscanf(row, format, &offset, &size, file, name, &used) == 4;
         row += used) {
        FILE *lifted_names = ptxstress_lift(file, offset, size) && proof ? fopen(proof, "a") : 0;
        if (lifted_names) fprintf(lifted_names, "%s\n", name), fclose(lifted_names);
    }
}
