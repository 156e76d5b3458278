#include "report/run/illegal.h"

#include "debug/guest/guest.h"
#include "report/run/event.h"
#include "run/seek.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Without keyframes, going back to a fault is executing the run again. */
#define MAX_INSTRUCTIONS_AGAIN 2000000000ULL

/* Deliberate traps may crowd out the rest, since a passing run does not report them. */
enum { MOST_EXAMINED = 256 };

/* For a run whose kernel does not report the bytes. It may well not be replayable here. */
static void fetch_code(struct illegal_fault *fault, const struct store *store,
                       const struct run_record *record) {
    struct stop stop = STOP_INIT;
    struct run_context context = {.store = store, .stop = &stop, .translate = true};
    AUTO_RUNNER struct runner *runner = NULL;
    AUTO_GUEST struct guest *guest = NULL;
    struct error ignored;
    if (fault->instructions <= MAX_INSTRUCTIONS_AGAIN &&
        seek(&runner, &context, record, (struct position){.step = fault->step}, &ignored) &&
        guest_open(&guest, runner, &record->spec, &ignored))
        fault->code_size =
            (uint8_t)guest_read(guest, fault->pid, fault->rip, fault->code, sizeof fault->code);
}

static char *describe(const struct invalid_opcode *opcode) {
    switch (opcode->reason) {
    case INVALID_TRAP:
        return memory_format("`%s` is a deliberate trap", opcode->text);
    case INVALID_FEATURE:
        return memory_format("`%s` needs %s, which the guest's CPU lacks", opcode->text,
                             opcode->feature);
    case INVALID_REFUSED:
        return memory_format("the guest's CPU does not allow `%s` in a program", opcode->text);
    default:
        return memory_format("the bytes `%s` are no instruction that Rewind knows", opcode->text);
    }
}

static char *advise(const struct invalid_opcode *opcode, const struct run_spec *spec) {
    if (opcode->reason == INVALID_TRAP)
        return memory_copy_string("the program stopped itself, as it does at __builtin_trap(), a "
                                  "failed check or code that should be unreachable");
    if (opcode->reason == INVALID_UNKNOWN)
        return memory_copy_string("either the program jumped into data, or it was built for a "
                                  "newer CPU and needs -march=x86-64-v3");
    if (opcode->reason == INVALID_REFUSED)
        return NULL;
    if (!opcode->new_runs_have_it)
        return memory_copy_string("build that code with -march=x86-64-v3 or the like instead of "
                                  "-march=native, or install a build for older CPUs");
    return memory_format("this run has the CPU model %s: run the command again%s to get %s",
                         cpu_model_name(spec->cpu_model),
                         spec_capabilities(spec).hides_host_cpu ? "" : " with --engine soft",
                         cpu_model_name(CPU_MODEL_SOFT));
}

static bool put_into_words(struct illegal *item, struct trace *trace, const struct run_spec *spec,
                           struct error *err) {
    AUTO_FREE char *thread = NULL;
    if (!event_thread_label(trace, item->fault.index, item->fault.tid, &thread, err))
        return false;
    AUTO_FREE char *what = describe(&item->opcode);
    item->text = memory_format("step %" PRIu64 ", %s: %s", item->fault.step, thread, what);
    item->advice = advise(&item->opcode, spec);
    return true;
}

static void drop_repeated_advice(struct illegal_list *list) {
    for (struct illegal *item = list->items; item + 1 < list->items + list->count; item++) {
        if (item->advice && item[1].advice && strcmp(item->advice, item[1].advice) == 0) {
            free(item->advice);
            item->advice = NULL;
        }
    }
}

bool illegal_read(struct illegal_list *out, const struct store *store,
                  const struct run_record *record, struct error *err) {
    *out = (struct illegal_list){0};
    AUTO_TRACE struct trace *trace = NULL;
    AUTO_BUFFER struct buffer found = {0};
    if (!record_open_trace(&trace, store, record, err) ||
        !illegal_find(trace, MOST_EXAMINED, &found, err))
        return false;
    enum cpu_model model = record->spec.cpu_model;
    struct illegal_fault *faults = (struct illegal_fault *)found.data;
    for (size_t i = 0; i < BUFFER_COUNT(&found, *faults) && out->count < ILLEGAL_MOST; i++) {
        if (!faults[i].code_size && i < ILLEGAL_MOST)
            fetch_code(&faults[i], store, record);
        struct invalid_opcode opcode =
            invalid_opcode_explain(model, faults[i].code, faults[i].code_size);
        /* A test that passes has expected its trap. */
        if (!faults[i].code_size ||
            (opcode.reason == INVALID_TRAP && outcome_passed(record->ending.outcome)))
            continue;
        out->items[out->count] = (struct illegal){faults[i], .opcode = opcode};
        if (!put_into_words(&out->items[out->count++], trace, &record->spec, err))
            return false;
    }
    drop_repeated_advice(out);
    return true;
}

void illegal_free(struct illegal_list *list) {
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].text);
        free(list->items[i].advice);
    }
    list->count = 0;
}

void illegal_add_json(json_t *object, const struct illegal_list *list) {
    static const char *const reasons[] = {[INVALID_UNKNOWN] = "unknown",
                                          [INVALID_TRAP] = "trap",
                                          [INVALID_FEATURE] = "feature",
                                          [INVALID_REFUSED] = "refused"};
    json_t *array = json_array();
    for (const struct illegal *item = list->items; item < list->items + list->count; item++) {
        const struct invalid_opcode *opcode = &item->opcode;
        json_array_append_new(
            array,
            json_pack("{s:o, s:I, s:I, s:o, s:s, s:s, s:s?}", "step",
                      json_of_number(item->fault.step), "pid", (json_int_t)item->fault.pid, "tid",
                      (json_int_t)item->fault.tid, "rip", json_of_address(item->fault.rip),
                      "instruction", opcode->text, "reason", reasons[opcode->reason], "feature",
                      *opcode->feature ? opcode->feature : NULL));
    }
    json_object_set_new(object, "illegal_instructions", array);
}
