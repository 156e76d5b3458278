/* Two processes that can lose an update, for the stored fixtures. It has no C library, so that its
 * runs are small. With an argument it computes for a while at the end, so that they get keyframes.
 */
#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { ROUNDS = 50, BUSY_ROUNDS = 30000000 };

static long call(long number, long a, long b, long c, long d) {
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = -1;
    register long r9 __asm__("r9") = 0;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

__attribute__((used)) static void run(const long *argument_count) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    volatile long *counter =
        (long *)call(SYS_mmap, 0, sizeof(long), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS);
    long child = call(SYS_fork, 0, 0, 0, 0);
    for (int i = 0; i < ROUNDS; i++)
        *counter = *counter + 1;
    if (!child)
        call(SYS_exit, 0, 0, 0, 0);
    call(SYS_wait4, child, 0, 0, 0);
    for (volatile long i = 0; *argument_count > 1 && i < BUSY_ROUNDS; i++)
        continue;
    int lost = *counter != 2L * ROUNDS;
    call(SYS_write, 1, (long)(lost ? "lost\n" : "kept\n"), sizeof "lost\n" - 1, 0);
    call(SYS_exit, lost, 0, 0, 0);
}

__asm__(".globl _start\n_start: mov %rsp, %rdi\n call run");
