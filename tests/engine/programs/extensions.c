/* Uses what the CPU model has beyond x86-64-v3. The argument says how. */
#include <cpuid.h>
#include <immintrin.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

enum { HWCAP2_FSGSBASE = 1 << 1, ROUNDS = 2000, TURNS = 20 };

static void list(void) {
    unsigned a, b, c, d;
    __cpuid(1, a, b, c, d);
    printf("has%s%s", c & bit_AES ? " aes" : "", c & bit_PCLMUL ? " pclmulqdq" : "");
    __cpuid_count(7, 0, a, b, c, d);
    printf("%s%s%s%s\n", b & bit_SHA ? " sha" : "", b & bit_ADX ? " adx" : "",
           b & bit_FSGSBASE ? " fsgsbase" : "",
           getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE ? " enabled" : "");
}

__attribute__((target("aes,pclmul,sha"))) static void stir(void) {
    __m128i state = _mm_set_epi64x(1, 2), key = _mm_set_epi64x(3, 4);
    uint64_t sum = 5, other = 6;
    for (unsigned i = 0; i < ROUNDS; i++) {
        key = _mm_aesdec_si128(_mm_aeskeygenassist_si128(key, 1), state);
        state = _mm_aesenc_si128(_mm_clmulepi64_si128(state, key, 1), key);
        key = _mm_sha256rnds2_epu32(key, state, _mm_sha256msg2_epu32(state, key));
        state = _mm_sha1rnds4_epu32(state, _mm_sha1msg2_epu32(key, state), 2);
        __asm__("cmp %2, %0; adcx %2, %0; adox %0, %1; adcx %1, %0; adox %2, %1"
                : "+&r"(sum), "+&r"(other)
                : "r"((uint64_t)state[0]));
    }
    printf("%llx %llx %lx %lx\n", state[0], state[1], sum, other);
}

/* The C library must not be called in between, since its variables are found through FS. */
static int bases_survive(uint64_t fs, uint64_t gs, long call, const char *text) {
    uint64_t own, fs_after, gs_after;
    __asm__ volatile("rdfsbase %0; wrfsbase %4; wrgsbase %5; syscall\n"
                     "rdfsbase %1; rdgsbase %2; wrfsbase %0"
                     : "=&r"(own), "=&r"(fs_after), "=&r"(gs_after), "+a"(call)
                     : "r"(fs), "r"(gs), "D"(1), "S"(text), "d"(strlen(text))
                     : "rcx", "r11", "memory");
    return fs_after == fs && gs_after == gs;
}

static void *take_turns(void *start) {
    for (uint64_t base = (uintptr_t)start; base < (uintptr_t)start + TURNS; base++)
        if (!bases_survive(base, base << 8, SYS_sched_yield, ""))
            return NULL;
    return start;
}

static int move_bases(void) {
    pthread_t thread;
    void *theirs = NULL;
    pthread_create(&thread, NULL, take_turns, (void *)0x2000);
    void *ours = take_turns((void *)0x1000);
    pthread_join(thread, &theirs);
    return !(ours && theirs && bases_survive(0xf5000, 0x65000, SYS_write, "moved\n"));
}

int main(int count, char **arguments) {
    const char *mode = count > 1 ? arguments[1] : "";
    if (strcmp(mode, "bases") == 0)
        return move_bases();
    if (strcmp(mode, "stir") == 0)
        stir();
    else
        list();
    return 0;
}
