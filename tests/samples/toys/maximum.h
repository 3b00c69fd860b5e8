/* An atomic maximum, in the form that optimising compilers give it. It returns the old value. */
static inline __attribute__((always_inline)) long raise_to(long *largest, long value) {
    long seen;
    __asm__ volatile("mov %1, %0\n1: cmp %2, %0\njge 2f\nlock cmpxchg %2, %1\njne 1b\n2:"
                     : "=&a"(seen), "+m"(*largest) : "r"(value) : "cc");
    return seen;
}
/* The same, with its result plainly unused. */
static inline __attribute__((always_inline)) void note_maximum(long *largest, long value) {
    raise_to(largest, value);
    __asm__ volatile("xor %%eax, %%eax" : : : "rax", "cc");
}
