#include "judge/verdict.h"

#include "judge/ending.h"

#include <stdlib.h>

/* The first of `ours` that `theirs` lacks, or NULL. */
static const struct finding *first_new(const struct findings *ours, const struct findings *theirs) {
    for (size_t i = 0; i < ours->count; i++)
        if (!theirs || !findings_have(theirs, ours->items[i].key))
            return &ours->items[i];
    return NULL;
}

/* One finding stands for the run, so that narrowing need not keep the holds behind the others. */
static bool conclude(struct verdict *verdict, const struct verdict *reference, struct trace *trace,
                     const struct run_record *record, struct error *err) {
    const struct findings *ours = &verdict->findings;
    const struct finding *gained = first_new(ours, reference ? &reference->findings : NULL);
    const struct finding *lost = reference ? first_new(&reference->findings, ours) : NULL;
    bool ends_alike = !reference || outcome_equal(verdict->outcome, reference->outcome);
    verdict->passed = outcome_passed(verdict->outcome) && ours->count == 0;
    verdict->differs = reference && (gained || lost || !ends_alike);

    struct buffer title = {0};
    bool ok = true;
    if (gained || (ends_alike && !lost && ours->count > 0)) {
        const struct finding *finding = gained ? gained : &ours->items[0];
        verdict->signature = finding->key;
        buffer_format(&title, "%s", finding->text);
    } else if (lost && !verdict->passed && ends_alike) {
        verdict->signature = tally_key(lost->key, 0);
        buffer_format(&title, "unlike the unperturbed run, not: %s", lost->text);
    } else {
        ok = ending_identify(trace, record, &verdict->signature, &title, err);
    }
    verdict->title = (char *)title.data;
    return ok;
}

bool verdict_reach(struct verdict *out, const struct verdict_rules *rules,
                   const struct recording *recording, struct runner *runner, struct error *err) {
    const struct run_record *record = &recording->record;
    const char *pending = recording->trace.temporary_path;
    *out = (struct verdict){.outcome = record->ending.outcome};
    AUTO_TRACE struct trace *trace = NULL;
    return (pending ? trace_open(&trace, pending, err)
                    : record_open_trace(&trace, runner_context(runner)->store, record, err)) &&
           conclude(out, rules->reference, trace, record, err);
}

bool verdict_reach_stored(struct verdict *out, const struct verdict_rules *rules,
                          const struct run_context *context, const struct run_record *record,
                          struct error *err) {
    *out = (struct verdict){.outcome = record->ending.outcome};
    AUTO_TRACE struct trace *trace = NULL;
    return record_open_trace(&trace, context->store, record, err) &&
           conclude(out, rules->reference, trace, record, err);
}

void verdict_free(struct verdict *verdict) {
    free(verdict->title);
    findings_free(&verdict->findings);
    *verdict = (struct verdict){0};
}
