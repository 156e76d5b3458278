/* A thread's registers, in the order and with the names that gdb knows for x86-64 Linux. */
#include "debug/gdb/internal.h"

#include <string.h>

enum { USER_CS = 0x33, USER_SS = 0x2b, KERNEL_CS = 0x10, KERNEL_SS = 0x18 };
enum { X87_REGISTERS = 8, TAG_EMPTY = 3, TAG_BITS = 2 };

struct thread_state {
    struct guest_task task;
    struct guest_vectors vectors;
    uint32_t selectors[6];
    uint32_t x87_control[8];
};

#define AT(member) offsetof(struct thread_state, member)
#define GENERAL(number) AT(task.user.general[number])

/* One register, or a run of them whose names end in rising numbers. */
struct register_run {
    const char *feature; /* if it is the first of one */
    const char *name, *suffix, *type;
    unsigned size, offset;
    unsigned first, count, stride;
};

#define ONE(name, type, size, offset)                                                              \
    { NULL, name, NULL, type, size, offset, 0, 1, 0 }
#define CONTROL(name, index) ONE(name, "int\" group=\"float", 4, AT(x87_control[index]))

static const struct register_run runs[] = {
    {"core", "rax", NULL, "int64", 8, GENERAL(RAX), 0, 1, 0},
    ONE("rbx", "int64", 8, GENERAL(RBX)),
    ONE("rcx", "int64", 8, GENERAL(RCX)),
    ONE("rdx", "int64", 8, GENERAL(RDX)),
    ONE("rsi", "int64", 8, GENERAL(RSI)),
    ONE("rdi", "int64", 8, GENERAL(RDI)),
    ONE("rbp", "data_ptr", 8, GENERAL(RBP)),
    ONE("rsp", "data_ptr", 8, GENERAL(RSP)),
    {NULL, "r", "", "int64", 8, GENERAL(R8), 8, 8, 8},
    ONE("rip", "code_ptr", 8, AT(task.user.rip)),
    ONE("eflags", "flags", 4, AT(task.user.rflags)),
    ONE("cs", "int32", 4, AT(selectors[0])),
    ONE("ss", "int32", 4, AT(selectors[1])),
    ONE("ds", "int32", 4, AT(selectors[2])),
    ONE("es", "int32", 4, AT(selectors[3])),
    ONE("fs", "int32", 4, AT(selectors[4])),
    ONE("gs", "int32", 4, AT(selectors[5])),
    {NULL, "st", "", "i387_ext", 10, AT(vectors.legacy.stack), 0, 8, 16},
    CONTROL("fctrl", 0),
    CONTROL("fstat", 1),
    CONTROL("ftag", 2),
    CONTROL("fiseg", 3),
    CONTROL("fioff", 4),
    CONTROL("foseg", 5),
    CONTROL("fooff", 6),
    CONTROL("fop", 7),
    {"sse", "xmm", "", "vector", 16, AT(vectors.legacy.xmm), 0, 16, 16},
    ONE("mxcsr", "int\" group=\"vector", 4, AT(vectors.legacy.mxcsr)),
    {"linux", "orig_rax", NULL, "int64", 8, AT(task.system_call), 0, 1, 0},
    {"segments", "fs_base", NULL, "int64", 8, AT(task.user.fs_base), 0, 1, 0},
    ONE("gs_base", "int64", 8, AT(task.user.gs_base)),
    {"avx", "ymm", "h", "uint128", 16, AT(vectors.upper), 0, 16, 16},
};

static void describe_flags(struct buffer *out) {
    static const char *const names[] = {"CF", 0,    "PF", 0,    "AF", 0,
                                        "ZF", "SF", "TF", "IF", "DF", "OF"};
    buffer_format(out, "<flags id=\"flags\" size=\"4\">");
    for (size_t bit = 0; bit < ARRAY_LENGTH(names); bit++)
        if (names[bit])
            buffer_format(out, "<field name=\"%s\" start=\"%zu\" end=\"%zu\"/>", names[bit], bit,
                          bit);
    buffer_format(out, "</flags>");
}

static void describe_vector(struct buffer *out) {
    static const struct {
        const char *name, *type;
        unsigned count;
    } views[] = {
        {"v4_float", "ieee_single", 4}, {"v2_double", "ieee_double", 2}, {"v16_int8", "int8", 16},
        {"v8_int16", "int16", 8},       {"v4_int32", "int32", 4},        {"v2_int64", "int64", 2},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(views); i++)
        buffer_format(out, "<vector id=\"%s\" type=\"%s\" count=\"%u\"/>", views[i].name,
                      views[i].type, views[i].count);
    buffer_format(out, "<union id=\"vector\">");
    for (size_t i = 0; i < ARRAY_LENGTH(views); i++)
        buffer_format(out, "<field name=\"%s\" type=\"%s\"/>", views[i].name, views[i].name);
    buffer_format(out, "<field name=\"uint128\" type=\"uint128\"/></union>");
}

bool gdb_describe_registers(struct gdb_server *server, const char *text, struct buffer *reply,
                            struct error *err UNUSED) {
    AUTO_BUFFER struct buffer xml = {0};
    server->knows_registers = true;
    buffer_format(&xml, "<target><architecture>i386:x86-64</architecture><osabi>GNU/Linux</osabi>");
    for (const struct register_run *run = runs; run < runs + ARRAY_LENGTH(runs); run++) {
        if (run->feature)
            buffer_format(&xml, "%s<feature name=\"org.gnu.gdb.i386.%s\">",
                          run == runs ? "" : "</feature>", run->feature);
        if (run == runs)
            describe_flags(&xml);
        if (strcmp(run->type, "vector") == 0)
            describe_vector(&xml);
        for (unsigned i = 0; i < run->count; i++) {
            buffer_format(&xml, "<reg name=\"%s", run->name);
            if (run->suffix)
                buffer_format(&xml, "%u%s", run->first + i, run->suffix);
            buffer_format(&xml, "\" bitsize=\"%u\" type=\"%s\"/>", run->size * 8, run->type);
        }
    }
    buffer_format(&xml, "</feature></target>");
    return gdb_reply_part(reply, text, &xml);
}

bool gdb_shows_kernel(const struct gdb_server *server, const struct guest_task *task) {
    return server->kernel_frames || task->tid == GDB_CPU_THREAD ||
           (task->on_cpu && server->halt.in_kernel);
}

static bool read_state(struct gdb_server *server, struct thread_state *out) {
    struct guest *guest = server->view.guest;
    struct engine_registers kernel;
    *out = (struct thread_state){.selectors = {USER_CS, USER_SS}};
    if (!gdb_find_thread(server, server->tid, &out->task))
        return false;
    guest_get_vectors(guest, &out->task, &out->vectors);
    if (gdb_shows_kernel(server, &out->task) &&
        guest_kernel_registers(guest, &out->task, &kernel)) {
        out->task.user = kernel;
        out->selectors[0] = KERNEL_CS;
        out->selectors[1] = KERNEL_SS;
    }
    out->x87_control[0] = out->vectors.legacy.control;
    out->x87_control[1] = out->vectors.legacy.status;
    for (unsigned i = 0; i < X87_REGISTERS; i++)
        out->x87_control[2] |= out->vectors.legacy.in_use >> i & 1 ? 0 : TAG_EMPTY << i * TAG_BITS;
    return true;
}

bool gdb_read_registers(struct gdb_server *server, const char *text UNUSED, struct buffer *reply,
                        struct error *err UNUSED) {
    struct thread_state state;
    if (!read_state(server, &state))
        return gdb_reply_status(reply, false);
    /* A gdb that cannot read XML assumes all but the last run, which is AVX's. */
    size_t count = ARRAY_LENGTH(runs) - !server->knows_registers;
    for (const struct register_run *run = runs; run < runs + count; run++)
        for (size_t i = 0; i < run->count; i++)
            gdb_append_hex(reply, (uint8_t *)&state + run->offset + i * run->stride, run->size);
    return true;
}

static bool write_state(struct gdb_server *server, struct thread_state *state, size_t offset) {
    struct guest *guest = server->view.guest;
    if (offset < AT(vectors) && state->task.user.user)
        return guest_set_registers(guest, &state->task);
    if (offset < AT(vectors)) {
        if (state->task.on_cpu)
            engine_set_registers(machine_engine(runner_machine(server->view.runner)),
                                 &state->task.user);
        return state->task.on_cpu;
    }
    struct fxsave_area *legacy = &state->vectors.legacy;
    legacy->control = (uint16_t)state->x87_control[0];
    legacy->status = (uint16_t)state->x87_control[1];
    legacy->in_use = 0;
    for (unsigned i = 0; i < X87_REGISTERS; i++)
        legacy->in_use |= ((state->x87_control[2] >> i * TAG_BITS & TAG_EMPTY) != TAG_EMPTY) << i;
    return guest_set_vectors(guest, &state->task, &state->vectors);
}

bool gdb_write_register(struct gdb_server *server, const char *text, struct buffer *reply,
                        struct error *err) {
    uint64_t number = gdb_take_number(&text);
    AUTO_BUFFER struct buffer value = {0};
    gdb_take_hex(&text, &value);
    const struct register_run *run = runs;
    for (; run < runs + ARRAY_LENGTH(runs) && number >= run->count; run++)
        number -= run->count;
    if (run == runs + ARRAY_LENGTH(runs) || value.size != run->size)
        return gdb_reply_status(reply, false);
    struct thread_state state;
    if (!gdb_alter(server, err))
        return false;
    if (!read_state(server, &state))
        return gdb_reply_status(reply, false);
    size_t offset = run->offset + number * run->stride;
    memcpy((uint8_t *)&state + offset, value.data, value.size);
    return gdb_reply_status(reply, write_state(server, &state, offset));
}
