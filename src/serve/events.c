/* Lists the events near a step, counts events, and searches them for a text. Listing costs the same
 * in a trace of any length. */
#include "serve/question.h"
#include "trace/describe.h"

#include <string.h>

enum {
    MOST_NEAR = 5000,
    MOST_FOUND = 500,
    TEXT_FOR_EACH = 400, /* bytes, on average, of the output that is asked for */
    WIDENING = 4,
    LEAD_IN = 60,
    EXCERPT = 240,
};

struct filter {
    uint64_t kinds;
    uint32_t pid, tid;
    const char *path;
};

static struct filter read_filter(const struct question *question) {
    const char *kind = question_text(question, "kind");
    struct filter filter = {*kind ? 0 : TRACE_ALL_KINDS & ~event_kind_bit(EVENT_INPUT),
                            (uint32_t)question_number(question, "pid"),
                            (uint32_t)question_number(question, "tid"),
                            question_text(question, "path")};
    for (enum event_kind each = 0; each < EVENT_KIND_COUNT; each++)
        if (strcmp(event_layout(each)->name, kind) == 0)
            filter.kinds = event_kind_bit(each);
    return filter;
}

static bool names_path(const struct event *event, const char *path) {
    size_t size = strlen(path);
    size_t first = event->size ? strnlen((const char *)event->data, event->size) : 0;
    return event->kind != EVENT_OUTPUT &&
           ((first == size && memcmp(event->data, path, size) == 0) ||
            (event->kind == EVENT_RENAME && event->size == first + 1 + size &&
             memcmp(event->data + first + 1, path, size) == 0));
}

static bool matches(const struct filter *filter, const struct event *event) {
    return (!filter->pid || event->pid == filter->pid) &&
           (!filter->tid || event->tid == filter->tid) &&
           (!*filter->path || names_path(event, filter->path));
}

struct gathering {
    struct filter filter;
    struct buffer indexes;
    size_t count, most;
};

static bool gather(void *context, uint64_t index, const struct event *event) {
    struct gathering *self = context;
    if (matches(&self->filter, event)) {
        buffer_append(&self->indexes, &index, sizeof index);
        self->count++;
    }
    return self->count < self->most;
}

/* Output comes as it was written, and of a long piece only the end that is nearer to the step. */
static bool add_event(json_t *list, struct trace *trace, uint64_t index, bool before, size_t *room,
                      struct error *err) {
    const struct event *event = NULL;
    if (!trace_get(trace, index, &event, err))
        return false;
    size_t size = event->size;
    if (event->kind == EVENT_OUTPUT || event->kind == EVENT_CONSOLE) {
        size = size < *room ? size : *room;
        *room -= size;
    }
    json_array_append_new(list, question_event_part(event, before ? event->size - size : 0, size));
    return true;
}

/* The nearest comes first. A trace is read forwards, so this looks at ever longer ranges. */
static bool add_before(json_t *list, const struct question *question, struct error *err) {
    size_t wanted = question_number(question, "before") % (MOST_NEAR + 1);
    size_t room = wanted * TEXT_FOR_EACH;
    uint64_t end = question_number(question, "step") + 1;
    for (uint64_t width = wanted; end > 0 && room > 0 && json_array_size(list) < wanted;
         width *= WIDENING) {
        struct gathering found = {read_filter(question), .most = SIZE_MAX};
        uint64_t first = end > width ? end - width : 0;
        bool ok = trace_visit(question->run->trace,
                              (struct trace_query){first, end - 1, found.filter.kinds}, gather,
                              &found, err);
        while (ok && found.count > 0 && room > 0 && json_array_size(list) < wanted)
            ok = add_event(list, question->run->trace,
                           ((uint64_t *)found.indexes.data)[--found.count], true, &room, err);
        buffer_free(&found.indexes);
        if (!ok)
            return false;
        end = first;
    }
    return true;
}

static bool add_after(json_t *list, const struct question *question, struct error *err) {
    struct gathering found = {read_filter(question),
                              .most = question_number(question, "after") % (MOST_NEAR + 1)};
    struct trace_query query = {question_number(question, "step") + 1, UINT64_MAX,
                                found.filter.kinds};
    size_t room = found.most * TEXT_FOR_EACH;
    bool ok = !found.most || trace_visit(question->run->trace, query, gather, &found, err);
    for (size_t i = 0; ok && room > 0 && i < found.count; i++)
        ok = add_event(list, question->run->trace, ((uint64_t *)found.indexes.data)[i], false,
                       &room, err);
    buffer_free(&found.indexes);
    return ok;
}

bool events_near(json_t **out, const struct question *question, struct error *err) {
    json_t *before = json_array();
    json_t *after = json_array();
    *out = json_pack("{s:o, s:o}", "before", before, "after", after);
    return add_before(before, question, err) && add_after(after, question, err);
}

struct counting {
    struct filter filter;
    uint64_t step;
    json_int_t before, after;
};

static bool count(void *context, uint64_t index UNUSED, const struct event *event) {
    struct counting *self = context;
    if (matches(&self->filter, event)) {
        self->before += event->step < self->step;
        self->after += event->step > self->step;
    }
    return true;
}

bool events_count(json_t **out, const struct question *question, struct error *err) {
    struct counting counting = {read_filter(question), .step = question_number(question, "step")};
    bool ok = trace_visit(question->run->trace, trace_query_kinds(counting.filter.kinds), count,
                          &counting, err);
    *out = json_pack("{s:I, s:I}", "before", counting.before, "after", counting.after);
    return ok;
}

struct text_search {
    struct buffer wanted, folded;
    struct buffer unfinished[2]; /* the end of each stream, in case a match spans two writes */
    json_t *matches;
};

static void append_folded(struct buffer *out, const uint8_t *data, size_t size) {
    uint8_t *folded = buffer_extend(out, size);
    for (size_t i = 0; i < size; i++)
        folded[i] = data[i] >= 'A' && data[i] <= 'Z' ? data[i] - 'A' + 'a' : data[i];
}

static void add_excerpt(json_t *item, const struct event *event, size_t at) {
    size_t start = at;
    size_t end = at;
    while (start > 0 && at - start < LEAD_IN && event->data[start - 1] != '\n')
        start--;
    while (end < event->size && end - start < EXCERPT && event->data[end] != '\n')
        end++;
    json_object_set_new(item, "description", json_of_bytes(event->data + start, end - start));
}

static bool find(void *context, uint64_t index UNUSED, const struct event *event) {
    struct text_search *self = context;
    bool is_output = event->kind == EVENT_OUTPUT;
    struct buffer *tail = &self->unfinished[event->values[0] == EVENT_STANDARD_ERROR];
    size_t carried = is_output ? tail->size : 0;
    buffer_truncate(&self->folded, 0);
    buffer_append(&self->folded, tail->data, carried);
    if (is_output || event->kind == EVENT_CONSOLE) {
        append_folded(&self->folded, event->data, event->size);
    } else {
        AUTO_BUFFER struct buffer text = {0};
        event_describe(&text, event, event->size);
        append_folded(&self->folded, text.data, text.size);
    }
    const uint8_t *found =
        memmem(self->folded.data, self->folded.size, self->wanted.data, self->wanted.size);
    if (found) {
        json_t *item = question_event(event);
        size_t at = (size_t)(found - self->folded.data);
        if (is_output || event->kind == EVENT_CONSOLE)
            add_excerpt(item, event, at > carried ? at - carried : 0);
        json_array_append_new(self->matches, item);
    }
    if (is_output) {
        size_t kept =
            self->folded.size < self->wanted.size ? self->folded.size : self->wanted.size - 1;
        buffer_truncate(tail, 0);
        buffer_append(tail, self->folded.data + self->folded.size - kept, kept);
    }
    return json_array_size(self->matches) < MOST_FOUND;
}

bool events_search(json_t **out, const struct question *question, struct error *err) {
    const char *text = question_text(question, "text");
    struct text_search search = {.matches = json_array()};
    append_folded(&search.wanted, (const uint8_t *)text, strlen(text));
    bool ok = !*text || trace_visit(question->run->trace, trace_query_kinds(TRACE_ALL_KINDS), find,
                                    &search, err);
    *out = json_pack("{s:o, s:b}", "matches", search.matches, "more",
                     json_array_size(search.matches) == MOST_FOUND);
    buffer_free(&search.wanted);
    buffer_free(&search.folded);
    buffer_free(&search.unfinished[0]);
    buffer_free(&search.unfinished[1]);
    return ok;
}
