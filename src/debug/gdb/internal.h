/* What the parts of the gdb server share. */
#pragma once

#include "base/u64_map.h"
#include "debug/gdb/connection.h"
#include "debug/gdb/server.h"
#include "debug/reverse/motion.h"
#include "debug/symbols/guest_files.h"
#include "debug/symbols/symbols.h"

/* The id of a thread that stands for the CPU, while that runs none of the process's. */
#define GDB_CPU_THREAD 0x7fffffffU

/* A byte for a page that the process has yet to get a copy of its own of. */
struct owed_byte {
    uint64_t address;
    uint8_t value;
};

struct gdb_server {
    struct trace *trace;
    struct symbols *symbols;
    struct view view;
    struct motion motion;
    bool kernel_frames;
    bool has_executed_in_fork; /* so that there is no way back to the recorded run */

    struct guest_files *files;
    struct u64_map fetched;            /* the keys of objects' paths */
    struct string_list source_folders; /* in which the host's files are not the guest's */
    bool uses_cplusplus;
    bool is_foreign; /* as in a lookup */
    size_t confined; /* how many of the copies have been */

    /* What a client can read: these copies, and the files of the run as it would be if imported. */
    struct string_list offered;
    const struct run_record *record;
    struct run_record sealed_record;
    struct guest_files *sealed_files; /* NULL until they are needed */

    struct gdb_connection connection;
    bool follows_exec;
    bool knows_registers;      /* it has read their description */
    struct u64_map open_files; /* the descriptors that gdb has been given */
    struct halt halt;          /* the latest */
    uint32_t tid;              /* whose registers gdb reads and writes */
    uint32_t asked_tid;        /* that it has asked after since it last read anything, or 0 */
    uint32_t stepped_tid;      /* that it has chosen to resume, or 0 */
    struct buffer owed;        /* of struct owed_byte */
};

/* Answers one kind of packet. `text` is what follows its name. An empty reply says that the packet
 * is not known, and failing ends the session. */
typedef bool gdb_handler(struct gdb_server *server, const char *text, struct buffer *reply,
                         struct error *err);

/* server.c */
bool gdb_reply_status(struct buffer *reply, bool done);
/* Answers "OFFSET,LENGTH" with that part of a document. */
bool gdb_reply_part(struct buffer *reply, const char *text, const struct buffer *document);
__attribute__((format(printf, 2, 3))) void gdb_warn(const struct gdb_server *server,
                                                    const char *format, ...);

/* threads.c */
gdb_handler gdb_describe_threads, gdb_list_threads, gdb_describe_thread, gdb_choose_thread,
    gdb_check_thread, gdb_choose_stepped, gdb_name_thread;
/* Reads "pPID.TID". It gives 0 for any thread, and for all. */
uint32_t gdb_take_thread(const char **text);
bool gdb_find_thread(struct gdb_server *server, uint32_t tid, struct guest_task *out);

/* registers.c */
gdb_handler gdb_describe_registers, gdb_read_registers, gdb_write_register;
bool gdb_shows_kernel(const struct gdb_server *server, const struct guest_task *task);

/* memory.c */
gdb_handler gdb_read_memory, gdb_write_memory, gdb_locate_thread_local;
size_t gdb_read(struct gdb_server *server, uint64_t address, void *out, size_t size);
/* Comes before each change. */
bool gdb_alter(struct gdb_server *server, struct error *err);
/* Writes the owed bytes, for which the process has to run. It fails with *out if it cannot. */
bool gdb_settle(struct gdb_server *server, struct halt *out, struct error *err);

/* resume.c */
gdb_handler gdb_report_halt, gdb_resume, gdb_continue, gdb_step, gdb_step_back, gdb_continue_back,
    gdb_add_probe, gdb_remove_probe, gdb_pass_signals;

/* files.c. Copies what the process has loaded since it was last called. */
void gdb_fetch_objects(struct gdb_server *server);
bool gdb_have_same_contents(const char *first, const char *second);
/* `name` is NULL for debug information whose files cannot be told. Returning false ends the visit.
 */
typedef bool gdb_source_visitor(void *context, const char *directory, const char *name);
bool gdb_visit_sources(const char *copy, gdb_source_visitor *visit, void *context);

/* libraries.c. The names are the loader's, which are often links. The caller frees them. */
struct string_list gdb_list_objects(struct gdb_server *server);
gdb_handler gdb_describe_libraries;

/* confine.c. The first makes the links in a copy lead to no other place than `shared`, which may be
 * NULL. The second makes each new copy safe for a gdb that has been given the server's commands,
 * and the third opens one for a gdb that has not. */
void gdb_confine_links(const char *copy, const char *shared);
void gdb_confine_copies(struct gdb_server *server);
int gdb_open_confined(struct gdb_server *server, const char *copy);
/* For a copy whose shared debug file, if it names one, is missing: gdb 16 would not connect. */
void gdb_hide_partial_dwarf(const char *copy);

/* host_io.c */
gdb_handler gdb_open_file, gdb_read_file, gdb_close_file;
void gdb_close_files(struct gdb_server *server);
