/* Small situations to debug. The first argument names one. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096, ROUNDS = 5000000 };

pthread_mutex_t left = PTHREAD_MUTEX_INITIALIZER, right = PTHREAD_MUTEX_INITIALIZER;
pthread_barrier_t both;
__thread int mine = 7;
char text[16];
long *shared;
volatile long counter, inherited, initial = 5;
char table[64 * PAGE];
_Alignas(PAGE) volatile int apart[PAGE] = {1};

static void pause_here(void) {
    puts("paused");
    fflush(stdout);
}

static void *lock_backwards(void *unused) {
    mine = 8;
    pthread_mutex_lock(&right);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(&left); /* second lock site */
    return unused;
}

static void deadlock(void) {
    pthread_t thread;
    pthread_barrier_init(&both, NULL, 2);
    pthread_create(&thread, NULL, lock_backwards, NULL);
    pthread_mutex_lock(&left);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(&right); /* first lock site */
}

static void writes(void) {
    int ends[2];
    int file = open("/tmp/mapped", O_RDWR | O_CREAT, S_IRUSR | S_IWUSR);
    if (pipe(ends) || write(ends[1], "piped", 5) < 0 || ftruncate(file, PAGE))
        abort();
    if (read(ends[0], text, 5) < 0) /* kernel write */
        abort();
    shared = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    inherited = 3;            /* before the fork */
    table[40 * PAGE + 5] = 1; /* in the table */
    for (long i = 0; i < ROUNDS; i++)
        counter = i; /* hot write */
    if (fork() == 0) {
        shared[0] = 9;                                /* child write */
        if (pwrite(file, "x", 1, sizeof *shared) < 0) /* file write */
            abort();
        _exit(0);
    }
    wait(NULL);
    text[sizeof text - 1] = 0;                            /* copies the page */
    counter += inherited + initial - initial - inherited; /* same value */
    inherited == shared[0] ? abort() : pause_here();      /* reads */
}

__attribute__((noinline)) int twice(int number) {
    return 2 * number;
}

static void decides(void) {
    pause_here();
    printf("apart is %d\n", apart[0]); /* reports */
    exit(apart[0]);
}

static void on_signal(int number) {
    counter += number;
}

static void *churn(void *rounds) {
    for (long i = 0; i < (long)rounds; i++) {
        pthread_mutex_lock(&left); /* churns */
        counter += twice((int)i) + snprintf(text, sizeof text, "%g", (double)i / 3);
        table[i * PAGE % sizeof table] = (char)getppid();
        sched_yield();
        pthread_mutex_unlock(&left);
        if (i % 3 == 0)
            usleep(1);
    }
    return NULL;
}

static void busy(void) {
    pthread_t thread;
    signal(SIGUSR1, on_signal);
    pthread_create(&thread, NULL, churn, (void *)200);
    churn((void *)200);
    pthread_join(thread, NULL);
    raise(SIGUSR1);
}

static void plugin(void) {
    void (*run)(int) = (void (*)(int))dlsym(dlopen("./plugin.so", RTLD_NOW), "plug");
    run(3);
}

static void replaces(void) {
    pause_here();
    execl("/proc/self/exe", "scenes", "decides", NULL);
}

int main(int count, char **words) {
    static const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {{"deadlock", deadlock}, {"writes", writes}, {"decides", decides},
                  {"busy", busy},         {"plugin", plugin}, {"replaces", replaces}};
    for (size_t i = 0; count > 1 && i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(words[1], scenes[i].name) == 0)
            scenes[i].run();
}
