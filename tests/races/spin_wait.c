/* A livelock: the worker lowers the flag when it starts, so if the main thread has raised it
 * already, the worker spins for ever. -DFIXED leaves the flag alone. */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

static atomic_int go;
static sem_t started;

static void *worker(void *argument) {
    sem_post(&started);
    puts("worker started");
    fflush(stdout);
#ifndef FIXED
    atomic_store(&go, 0);
#endif
    while (!atomic_load(&go))
        continue;
    return argument;
}

int main(void) {
    pthread_t thread;
    sem_init(&started, 0, 0);
    if (pthread_create(&thread, NULL, worker, NULL) != 0)
        return 2;
    sem_wait(&started);
    nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
    atomic_store(&go, 1);
    return pthread_join(thread, NULL);
}
