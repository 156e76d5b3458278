#include "trace/event.h"

#include <string.h>

static const struct event_layout layouts[EVENT_KIND_COUNT] = {
    [EVENT_CONSOLE] = {"console", {NULL}, "text"},
    [EVENT_OUTPUT] = {"output", {"fd"}, "text"},
    [EVENT_EXEC] = {"exec", {"old_tid"}, "path"},
    [EVENT_FORK] = {"fork", {"child_pid", "child_tid"}, NULL},
    [EVENT_EXIT] = {"exit", {"status", "last"}, NULL},
    [EVENT_SIGNAL] = {"signal", {"signal", "address", "rip"}, "code"},
    [EVENT_OPEN] = {"open", {"flags", "file_id", "handle"}, "path"},
    [EVENT_WRITE] = {"write", {"file_size", "offset", "length"}, "path"},
    [EVENT_RENAME] = {"rename", {NULL}, "path"},
    [EVENT_UNLINK] = {"unlink", {NULL}, "path"},
    [EVENT_SWITCH] = {"switch", {"next_pid", "next_tid", "blocked"}, NULL},
    [EVENT_MARK] = {"mark", {NULL}, "text"},
    [EVENT_HOLD] = {"hold", {"decision", "rip"}, "place"},
    [EVENT_RELEASE] = {"release", {"decision", "held_ns"}, NULL},
    [EVENT_WAIT] = {"wait", {"system_call", "argument", "rip"}, "name"},
    [EVENT_INPUT] = {"input", {"offset", "length", "checksum"}, "source"},
    [EVENT_READ] = {"read", {"file_size", "offset", "length"}, "path"},
    [EVENT_REFUSAL] = {"refusal", {NULL}, "path"},
    [EVENT_CREATE] = {"create", {"mode", "file_id"}, "path"},
    [EVENT_CLOSE] = {"close", {"file_size", "file_id", "handle"}, "path"},
    [EVENT_PHASE] = {"phase", {NULL}, "name"},
    [EVENT_BUILT] = {"built", {"nar_size"}, "name"},
};

const struct event_layout *event_layout(enum event_kind kind) {
    static const struct event_layout unknown = {"unknown", {"a", "b", "c"}, "data"};
    return (unsigned)kind < EVENT_KIND_COUNT ? &layouts[kind] : &unknown;
}

bool event_equal(const struct event *a, const struct event *b) {
    return a->step == b->step && a->instructions == b->instructions &&
           a->virtual_ns == b->virtual_ns && a->pid == b->pid && a->tid == b->tid &&
           a->kind == b->kind && memcmp(a->values, b->values, sizeof a->values) == 0 &&
           a->size == b->size && (a->size == 0 || memcmp(a->data, b->data, a->size) == 0);
}
