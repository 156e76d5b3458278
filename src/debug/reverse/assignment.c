#include "debug/reverse/assignment.h"

#include "debug/language/language.h"

static bool only_relocates(const struct view *view, struct evaluation *value) {
    AUTO_STACK struct stack writer = {0};
    struct error ignored;
    if (!value->model || !value->model->classify_write || !stack_read(&writer, view, 0, &ignored))
        return false;
    const struct language *language = writer.process->language;
    return language && language->objects == value->model &&
           value->model->classify_write(&writer, &value->object) == WRITE_RELOCATES;
}

bool assignment_find(struct blame *out, struct timeline *timeline, const struct view *view,
                     struct trace *trace, struct blame_subject *subject, struct evaluation *value,
                     struct error *err) {
    /* Each search leaves the timeline before the write that it found, so this comes to an end. */
    while (blame_find(out, timeline, view->guest, trace, subject, err)) {
        if (out->verdict != BLAME_WRITTEN || !only_relocates(view, value))
            return true;
        subject->address = value->object.slot;
        subject->size = value->object.size;
    }
    return false;
}
