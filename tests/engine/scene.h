/* A scene is code, data and a CPU state that can be run both on the real CPU (native.h) and on
 * the engine (board.h), at the same addresses. It ends at its first exception, normally an INT3. */
#pragma once

#include "base/random.h"
#include "engine/soft/emulate/emulate.h"
#include "engine/soft/emulate/x87.h"

/* The window appears twice, since addresses that fit in 32 bits are translated differently. */
#define WINDOW_LOW 0x400000ULL
#define WINDOW_HIGH 0x200000400000ULL

/* Offsets in the window. Nothing else in it is mapped, and the last page of data is read-only. */
enum {
    CODE = 0x10000,
    CODE_BYTES = 2 * PAGE_BYTES,
    DATA = 0x30000,
    WRITABLE_BYTES = 3 * PAGE_BYTES,
    DATA_BYTES = WRITABLE_BYTES + PAGE_BYTES,
    WINDOW_BYTES = 0x60000,
};

/* Linux's, so that ring 3 sees the same selectors natively. */
enum { KERNEL_CS = 0x10, KERNEL_SS = 0x18, USER_SS = 0x2b, USER_CS = 0x33 };

enum { INT3 = 0xcc, SCENE_GS_BASE = 0x1230 };

struct scene {
    struct cpu cpu;
    uint8_t code[CODE_BYTES];
    uint8_t data[DATA_BYTES];
};

/* The state just before the exception was delivered. cpu.counts are those of the scene alone. */
struct ending {
    struct cpu cpu;
    unsigned vector, error_code;
    uint8_t data[DATA_BYTES];
};

/* Values that favour the edges of integer and floating-point ranges. */
uint64_t scene_integer(struct random *random);
void scene_fill(struct random *random, void *bytes, size_t size); /* a multiple of 16 */
void scene_extended(struct random *random, uint8_t bytes[10]);

/* Gives every register that ring 3 can change a random value. */
void scene_shuffle(struct random *random, struct cpu *cpu);

static inline bool one_in(struct random *random, uint64_t period) {
    return random_below(random, period) == 0;
}

/* These describe each difference in `out`, and return whether there is none. */
bool cpus_agree(const struct cpu *expected, const struct cpu *got, struct buffer *out);
bool bytes_agree(const char *name, const void *expected, const void *got, size_t size,
                 struct buffer *out);
bool endings_agree(const struct ending *expected, const struct ending *got, struct buffer *out);

/* Appends the instructions from `rip` to the first INT3. */
void scene_disassemble(const struct scene *scene, uint64_t rip, struct buffer *out);

/* Intel's CPUs have reset the x87's top of stack by the time that such an instruction faults. */
bool scene_stores_mmx(const struct scene *scene, uint64_t rip);

/* Code that takes on a state, in any ring, given a struct launch in rdi. */
struct launch {
    alignas(64) struct fxsave_area legacy;
    uint64_t header[8];
    uint8_t upper_halves[16][16];
    uint64_t general[16];
    uint64_t rip, cs, flags, rsp, ss;
};

enum { LAUNCH_INSTRUCTIONS = 21 };
extern const uint8_t launch_code[], launch_code_end[];
void launch_prepare(struct launch *launch, const struct cpu *cpu);

/* Defines NAME and NAME_end around assembly text. */
#define ASSEMBLY(name, text)                                                                       \
    extern const uint8_t name[], name##_end[];                                                     \
    __asm__(".pushsection .text\n.globl " #name ", " #name "_end\n" #name ":\n" text "\n" #name    \
            "_end:\n.popsection")
