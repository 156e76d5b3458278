/* For the KVM engine. With no argument: threads, pipes, processes, signals, randomness, sleeps and
 * clocks, all of which leave their mark on what it prints. */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

enum { WORKERS = 3, ROUNDS = 100, BRIEF_ROUNDS = 15, CALLS = 100 };

static int rounds;
static int channel[2];
static volatile sig_atomic_t alarms;
static volatile int last_worker;

static void count_alarm(int number) {
    alarms += number == SIGALRM;
}

/* Keeps x87 and vector registers busy across handoffs, and is preempted between system calls. */
static void *work(void *argument) {
    long double slow = 1;
    double quick = 1;
    for (int round = 0; round < rounds; round++) {
        uint64_t word = 0;
        if (getrandom(&word, sizeof word, 0) != sizeof word)
            abort();
        for (int i = 0; i < CALLS; i++) {
            slow = slow / 3 + (long double)getppid();
            quick = quick / 7 + (double)(word >> 40);
        }
        usleep(word % 3000);
        word ^= __rdtsc() ^ (uint64_t)slow ^ (uint64_t)quick;
        if (write(channel[1], &word, sizeof word) != sizeof word)
            abort();
    }
    last_worker = *(const int *)argument; /* the last write */
    return NULL;
}

static void read_all(void) {
    uint64_t sum = 0;
    close(channel[1]);
    for (uint64_t word; read(channel[0], &word, sizeof word) == sizeof word;) {
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        sum = sum * 31 + word + (uint64_t)now.tv_nsec;
    }
    printf("sum %016lx\n", sum);
    exit(0);
}

static int be_busy(void) {
    static const int numbers[WORKERS] = {1, 2, 3};
    pthread_t workers[WORKERS];
    if (pipe(channel) != 0)
        return 1;
    if (fork() == 0)
        read_all();
    signal(SIGALRM, count_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 7000}, {0, 7000}}, NULL);
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&workers[i], NULL, work, (void *)&numbers[i]);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
    close(channel[1]);
    wait(NULL);
    printf("%d alarms, worker %d was last\n", alarms, last_worker); /* the report */
    return 0;
}

static int print_cpuid(void) {
    static const unsigned firsts[] = {0, 0x40000000, 0x80000000, 0xc0000000};
    for (size_t i = 0; i < sizeof firsts / sizeof *firsts * 36 * 5; i++) {
        unsigned leaf = firsts[i / 5 / 36] + i / 5 % 36;
        unsigned values[4] = {leaf, 0, i % 5, 0};
        __asm__("cpuid" : "+a"(values[0]), "=b"(values[1]), "+c"(values[2]), "=d"(values[3]));
        printf("%x.%zu %x %x %x %x\n", leaf, i % 5, values[0], values[1], values[2], values[3]);
    }
    return 0;
}

int main(int count, char **words) {
    const char *mode = count > 1 ? words[1] : "";
    setlinebuf(stdout);
    rounds = strcmp(mode, "brief") == 0 ? BRIEF_ROUNDS : ROUNDS;
    if (strcmp(mode, "cpuid") == 0)
        return print_cpuid();
    while (strcmp(mode, "spin") == 0 && !alarms)
        continue;
    if (strcmp(mode, "aes") != 0)
        return be_busy();
    /* CPUID does not offer it, but a real CPU executes it all the same. */
    puts("before");
    __asm__ volatile("aesenc %%xmm0, %%xmm0" ::: "xmm0");
    puts("after");
    return 0;
}
