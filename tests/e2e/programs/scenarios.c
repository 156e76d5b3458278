/* Things for a guest to do that no shell script can. The first argument says which. */
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>
#include <x86intrin.h>

enum { PAGE = 4096, DRAWERS = 3, DRAWS = 3, LONG_SLEEP_SECONDS = 100, TOP_PRIORITY = 99 };

static const char text[] = "abcd";
enum { SIZE = sizeof text - 1, OFFSET = 2 };

#define CHECK(condition) check((condition), #condition)

static void check(int holds, const char *condition) {
    if (!holds) {
        perror(condition);
        exit(EXIT_FAILURE);
    }
}

static int create(const char *name) {
    return open(name, O_RDWR | O_CREAT, S_IRWXU);
}

static void *map_ring(int ring, size_t size, off_t offset) {
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, ring, offset);
}

static void write_by_ring(const char *name, uint8_t flags) {
    struct io_uring_params setup = {0};
    int ring = (int)syscall(SYS_io_uring_setup, 1, &setup);
    char *queue = map_ring(ring, PAGE, IORING_OFF_SQ_RING);
    struct io_uring_sqe *entry = map_ring(ring, sizeof *entry, IORING_OFF_SQES);
    *entry = (struct io_uring_sqe){.opcode = IORING_OP_WRITE,
                                   .flags = flags,
                                   .fd = create(name),
                                   .off = OFFSET,
                                   .addr = (uintptr_t)text,
                                   .len = SIZE};
    *(volatile uint32_t *)(queue + setup.sq_off.tail) = 1;
    CHECK(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1);
}

static void write_by_aio(void) {
    aio_context_t context = 0;
    struct iocb request = {.aio_lio_opcode = IOCB_CMD_PWRITE,
                           .aio_fildes = create("aio"),
                           .aio_buf = (uintptr_t)text,
                           .aio_nbytes = SIZE,
                           .aio_offset = OFFSET};
    CHECK(syscall(SYS_io_setup, 1, &context) == 0);
    CHECK(syscall(SYS_io_submit, context, 1, (struct iocb *[]){&request}) == 1);
}

static char *map(const char *name, int protection, int flags) {
    int fd = create(name);
    CHECK(ftruncate(fd, (off_t)2 * PAGE) == 0);
    return mmap(NULL, PAGE, protection, flags, fd, PAGE);
}

/* Each file is named for how it is written. */
static void write_every_way(void) {
    int source = create("write");
    int ends[2];
    CHECK(write(source, text, SIZE) == SIZE);
    CHECK(pwrite(create("pwrite"), text, SIZE, OFFSET) == SIZE);
    CHECK(pwritev(create("pwritev"), &(struct iovec){(void *)text, SIZE}, 1, OFFSET) == SIZE);
    CHECK(create("truncate") >= 0 && truncate("truncate", SIZE) == 0);
    CHECK(fallocate(create("fallocate"), 0, OFFSET, SIZE) == 0);
    CHECK(pipe(ends) == 0 && write(ends[1], text, SIZE) == SIZE);
    CHECK(splice(ends[0], NULL, create("splice"), &(loff_t){OFFSET}, SIZE, 0) == SIZE);
    CHECK(sendfile(create("sendfile"), source, &(off_t){0}, SIZE) == SIZE);
    CHECK(copy_file_range(source, &(loff_t){0}, create("copy"), &(loff_t){OFFSET}, SIZE, 0) ==
          SIZE);
    write_by_ring("ring", 0);
    write_by_ring("worker", IOSQE_ASYNC);
    write_by_aio();
    memcpy(map("mmap", PROT_READ | PROT_WRITE, MAP_SHARED), text, SIZE);
    memcpy(map("private", PROT_READ | PROT_WRITE, MAP_PRIVATE), text, SIZE);
    map("readonly", PROT_READ, MAP_SHARED);
    CHECK(mprotect(map("mprotect", PROT_READ, MAP_SHARED), PAGE, PROT_WRITE) == 0);
    CHECK(mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
}

static void *wait_for_ever(void *unused) {
    pthread_setname_np(pthread_self(), "waiter");
    pause();
    return unused;
}

static void start_waiter(void) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, wait_for_ever, NULL) == 0);
    sleep(1);
}

static void spin(void) {
    start_waiter();
    CHECK(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){TOP_PRIORITY}) == 0);
    CHECK(write(STDOUT_FILENO, text, SIZE) == SIZE);
    for (;;)
        _mm_pause();
}

static void crash(void) {
    start_waiter();
    abort();
}

static void hog(void) {
    for (;;) {
        volatile char *page = sbrk(PAGE);
        *page = 1;
    }
}

static void *draw(void *sum) {
    for (int i = 0; i < DRAWS; i++) {
        uint64_t number = 0;
        CHECK(getrandom(&number, sizeof number, 0) == sizeof number);
        *(uint64_t *)sum += number;
        sleep(LONG_SLEEP_SECONDS);
    }
    return NULL;
}

static void draw_in_threads(void) {
    pthread_t threads[DRAWERS];
    uint64_t sums[DRAWERS] = {0};
    for (int i = 0; i < DRAWERS; i++)
        CHECK(pthread_create(&threads[i], NULL, draw, &sums[i]) == 0);
    for (int i = 0; i < DRAWERS; i++) {
        pthread_join(threads[i], NULL);
        printf("%llx\n", (unsigned long long)sums[i]);
    }
}

/* Reads the counter between two writes, after turning it off and on. */
static void toggle_tsc(void) {
    CHECK(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0);
    sleep(1);
    CHECK(prctl(PR_SET_TSC, PR_TSC_ENABLE) == 0);
    CHECK(write(STDOUT_FILENO, text, SIZE) == SIZE);
    uint64_t now = __rdtsc();
    CHECK(write(STDOUT_FILENO, text, SIZE) == SIZE && now > 0);
}

int main(int count, char **words) {
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"write", write_every_way}, {"spin", spin},     {"crash", crash}, {"hog", hog},
                     {"draw", draw_in_threads},  {"tsc", toggle_tsc}};
    for (size_t i = 0; count > 1 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(words[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            return EXIT_SUCCESS;
        }
    }
    return EXIT_FAILURE;
}
