#include "debug/language/language.h"

#include "debug/go/go.h"
#include "debug/hotspot/hotspot.h"
#include "debug/python/python.h"
#include "debug/rust/rust.h"

static const struct language *const languages[] = {
    &go_language,
    &python_language,
    &java_language,
    &rust_language,
};

void language_attach(struct process *process) {
    for (size_t i = 0; i < ARRAY_LENGTH(languages); i++) {
        enum attachment attachment = languages[i]->attach(process);
        if (attachment == RUNTIME_ATTACHED)
            process->language = languages[i];
        if (attachment != RUNTIME_ABSENT)
            return;
    }
}

enum process_kind language_recognise(struct process *process) {
    enum process_kind kind = PROCESS_OTHER;
    for (size_t i = 0; i < ARRAY_LENGTH(languages) && kind == PROCESS_OTHER; i++)
        if (languages[i]->tracker)
            kind = languages[i]->tracker->recognise(process);
    return kind;
}

void language_visit_tasks(const struct view *view, const struct stack *thread, task_visitor *visit,
                          void *context) {
    const struct language *language = thread->process->language;
    if (language && language->visit_tasks)
        language->visit_tasks(view, thread, visit, context);
}
