/* Serves the guest's file system of host files. A view may hold more than this machine has asked
 * for, and nothing of that may show. */
#include "machine/host.h"

#include "machine/internal.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

static const struct host_question *questions_of(const struct machine *machine, size_t *count) {
    *count = BUFFER_COUNT(&machine->host.questions, struct host_question);
    return (const struct host_question *)machine->host.questions.data;
}

bool machine_take_inventory(struct machine *machine, struct buffer *out, struct error *err) {
    size_t count = 0;
    const struct host_question *questions = questions_of(machine, &count);
    return host_view_take_inventory(machine->job.host, questions, count, out, err);
}

void host_forget_index(struct host_history *history) {
    u64_map_free(&history->asked);
    u64_map_free(&history->first_names);
    history->indexed = 0;
}

static uint64_t key_of(struct host_question question) {
    return hash_number(question.key, question.part);
}

static void update_index(struct machine *machine) {
    struct host_history *history = &machine->host;
    size_t count = 0;
    const struct host_question *questions = questions_of(machine, &count);
    for (; history->indexed < count; history->indexed++) {
        struct host_question question = questions[history->indexed];
        const struct host_node *node = host_view_node(machine->job.host, question.key);
        *u64_map_at(&history->asked, key_of(question)) = 1;
        if (node && node->group && !u64_map_get(&history->first_names, node->group))
            *u64_map_at(&history->first_names, node->group) = question.key;
    }
}

static void note(struct machine *machine, const struct host_answer *answer,
                 struct host_reply *reply) {
    if (!u64_map_get(&machine->host.asked, key_of(answer->question)))
        buffer_append(&machine->host.questions, &answer->question, sizeof answer->question);
    update_index(machine);
    reply->path = answer->node->path;
    reply->answer = -answer->error;
}

static bool serve_look(struct machine *machine, const struct abi_request *request, mode_t mode,
                       uint8_t *data, struct host_reply *reply, struct error *err) {
    struct abi_host_look look;
    struct host_answer answer;
    if (request->size != sizeof look)
        return true;
    memcpy(&look, data, sizeof look);
    if (look.name[sizeof look.name - 1] ||
        (*look.name ? !S_ISDIR(mode) || !host_is_name(look.name)
                    : !mode && request->arguments[0] != ABI_HOST_ROOT_KEY))
        return true;
    if (!host_view_look(machine->job.host, request->arguments[0], look.name, &answer, err))
        return false;
    note(machine, &answer, reply);
    look.status = answer.node->status;
    /* Hard links share the key, and so the inode number, of the first that this run came across. */
    if (answer.node->group)
        look.status.key = u64_map_get(&machine->host.first_names, answer.node->group);
    memcpy(data, &look, sizeof look);
    return true;
}

static bool serve_date(struct machine *machine, const struct abi_request *request, uint8_t *data,
                       struct host_reply *reply, struct error *err) {
    struct timespec date;
    struct host_answer answer;
    if (request->size != sizeof(struct abi_host_look))
        return true;
    if (!host_view_date(machine->job.host, request->arguments[0], &date, &answer, err))
        return false;
    note(machine, &answer, reply);
    struct abi_host_look look = {.status = {.seconds = date.tv_sec, .nanoseconds = date.tv_nsec}};
    memcpy(data, &look, sizeof look);
    return true;
}

static bool serve_read(struct machine *machine, const struct abi_request *request, uint8_t *data,
                       struct host_reply *reply, struct error *err) {
    struct host_answer answer;
    if (host_view_read(machine->job.host, request->arguments[0], request->arguments[1], data,
                       request->size, &answer, err)) {
        note(machine, &answer, reply);
        return true;
    }
    /* A run cannot go on without its answer, but somebody who is only looking around can. */
    if (machine->state.phase != PHASE_ENDED || err->code != EAGAIN)
        return false;
    host_view_note_change(machine->job.host, answer.node);
    *reply = (struct host_reply){answer.node->path, -EIO};
    return true;
}

static bool serve_list(struct machine *machine, const struct abi_request *request, uint8_t *data,
                       struct host_reply *reply, struct error *err) {
    const struct host_part *listing = NULL;
    struct host_answer answer;
    uint64_t key = request->arguments[0];
    if (!host_view_list(machine->job.host, key, &listing, &answer, err))
        return false;
    note(machine, &answer, reply);
    memset(data, 0, request->size);
    size_t used = 0;
    for (uint64_t i = request->arguments[1]; !answer.error && i < listing->entry_count; i++) {
        const char *name = listing->entries[i] + 1;
        struct abi_host_entry entry = {host_child_key(key, name), *listing->entries[i],
                                       strlen(name)};
        if (ABI_HOST_ENTRY_SIZE(entry.name_size) > request->size - used)
            break;
        memcpy(data + used, &entry, sizeof entry);
        memcpy(data + used + sizeof entry, name, entry.name_size);
        used += ABI_HOST_ENTRY_SIZE(entry.name_size);
        reply->answer++;
    }
    return true;
}

bool host_serve(struct machine *machine, uint32_t call, const struct abi_request *request,
                struct host_reply *reply, struct error *err) {
    *reply = (struct host_reply){0};
    if (!machine->job.host)
        return true;
    update_index(machine);
    struct host_question look = {request->arguments[0], 0};
    const struct host_node *node = u64_map_get(&machine->host.asked, key_of(look))
                                       ? host_view_node(machine->job.host, look.key)
                                       : NULL;
    mode_t mode = node ? node->status.mode : 0;
    uint8_t nothing = 0;
    uint8_t *data = request->size > 0
                        ? engine_memory_writable(machine->engine, request->data, request->size)
                        : &nothing;
    if (call == ABI_CALL_HOST_LOOK && request->arguments[1])
        return !S_ISDIR(mode) || serve_date(machine, request, data, reply, err);
    if (call == ABI_CALL_HOST_LOOK)
        return serve_look(machine, request, mode, data, reply, err);
    if (call == ABI_CALL_HOST_LIST)
        return !S_ISDIR(mode) || serve_list(machine, request, data, reply, err);
    return !(S_ISREG(mode) || S_ISLNK(mode)) || serve_read(machine, request, data, reply, err);
}
