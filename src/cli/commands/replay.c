#include "run/replay.h"
#include "cli/commands/commands.h"
#include "cli/common/stored_run.h"
#include "cli/exit_status.h"
#include "cli/options/execution.h"
#include "cli/print.h"
#include "report/run/summary.h"
#include "store/names.h"

#include <inttypes.h>
#include <string.h>

static json_t *bisection_json(const struct bisection *found) {
    return json_pack("{s:o, s:o, s:o, s:o, s:b, s:o}", "instruction",
                     json_of_number(found->at.moment), "step", json_of_number(found->at.step),
                     "after_step", json_of_number(found->at.after_step), "rip",
                     json_of_address(found->rip), "exact", bisection_is_exact(found), "same_until",
                     json_of_number(found->same_until));
}

static uint64_t keyframe_count(const struct replay_report *report) {
    return BUFFER_COUNT(&report->keyframe_steps, uint64_t);
}

static json_t *report_json(const struct run_record *record, const struct replay_report *report,
                           bool bisected) {
    const struct difference *found = &report->difference;
    json_t *object = summary_json(record);
    json_t *difference = json_null();
    if (!report->identical)
        difference = json_pack(
            "{s:o, s:o, s:o, s:o, s:o, s:o}", "step", json_of_number(found->step), "what",
            json_of_text(found->what), "recorded", json_of_text(found->recorded), "replayed",
            json_of_text(found->replayed), "cause", json_of_text(report->cause), "bisection",
            bisected ? bisection_json(&report->bisection) : json_null());
    json_object_set_new(object, "identical", json_boolean(report->identical));
    json_object_set_new(object, "translated", json_boolean(report->translated));
    json_object_set_new(object, "events", json_of_number(report->events));
    json_object_set_new(object, "keyframes", json_of_number(keyframe_count(report)));
    json_t *steps = json_array();
    for (size_t i = 0; i < keyframe_count(report); i++)
        json_array_append_new(steps,
                              json_of_number(((const uint64_t *)report->keyframe_steps.data)[i]));
    json_object_set_new(object, "keyframe_steps", steps);
    json_object_set_new(object, "difference", difference);
    return object;
}

static void print_identical(const struct run_record *record, const struct replay_report *report,
                            const char *from) {
    char hash[DIGEST_HEX_SIZE];
    AUTO_FREE char *line = summary_line(record);
    printf("identical: run %s\n", line);
    printf("  %s%s%sall %" PRIu64 " events", from ? "after step " : "", from ? from : "",
           from ? ", " : "", report->events);
    if (report->translated)
        printf(" match in the translator, whose machine cannot be compared with KVM's\n");
    else
        printf(" and %" PRIu64 " keyframe%s match, and so does machine hash %s\n",
               keyframe_count(report), plural(keyframe_count(report)),
               digest_to_hex(&record->ending.machine_hash, hash));
}

static void print_bisection(const struct bisection *found) {
    AUTO_FREE char *step = position_format((struct position){found->at.step, found->at.after_step});
    printf("  the first instruction %s is number %" PRIu64 ", at address %#" PRIx64
           ", which leads to step %s\n",
           bisection_is_exact(found) ? "that differs" : "known to differ", found->at.moment,
           found->rip, step);
    if (!bisection_is_exact(found))
        printf("  two executions here agree up to there, and the recording has no whole machine "
               "since instruction %" PRIu64 "\n",
               found->same_until);
}

static void print_different(const struct run_record *record, const struct replay_report *report,
                            bool bisected) {
    const struct difference *found = &report->difference;
    char id[DIGEST_HEX_SIZE];
    printf("different: the replay of %s diverges from it at step %" PRIu64 ", after %" PRIu64
           " equal events, in its %s\n",
           names_shorten(&record->id, id), found->step, report->events,
           strcmp(found->what, "event") == 0 ? "next" : found->what);
    printf("  recorded: %s\n  replayed: %s\n", found->recorded, found->replayed);
    if (bisected)
        print_bisection(&report->bisection);
    fflush(stdout);
    print_note("%s", report->cause ? report->cause
                                   : "the stored inputs are sound, so this is a bug in Rewind");
}

static bool needs_translator(const struct run_record *record) {
    struct error why;
    if (engine_check_model(record->spec.cpu_model, &why))
        return false;
    print_note("replaying in the translator: %s", why.message);
    return true;
}

static bool replay_main(struct session *session, const struct arguments *arguments, int *status,
                        struct error *err) {
    AUTO_RUN_REFERENCE struct run_reference run = {0};
    AUTO_RECORD struct run_record record = {0};
    if (!run_reference_read(&run, arguments, err) ||
        !stored_run_load(&record, session, &run, "replay", err))
        return false;
    session->context.translate = arguments_has(arguments, "translate") || needs_translator(&record);
    session->context.compares_inputs = true;
    const char *from = arguments_value(arguments, "from");
    struct replay_options wanted = {.bisect = arguments_has(arguments, "bisect")};
    AUTO_REPLAY_REPORT struct replay_report report = {0};
    char id[DIGEST_HEX_SIZE];
    if ((from && !position_resolve(&wanted.from, from, session->store, &record, err)) ||
        !replay(&report, &session->context, &record, &wanted, err))
        return error_wrap(err, "cannot replay %s", names_shorten(&record.id, id));
    AUTO_FREE char *start = from ? position_format(wanted.from) : NULL;
    if (arguments_has(arguments, "json"))
        print_json(report_json(&record, &report, wanted.bisect));
    else if (report.identical)
        print_identical(&record, &report, start);
    else
        print_different(&record, &report, wanted.bisect);
    *status = report.identical ? 0 : EXIT_DIFFERENT;
    return true;
}

static const struct option_group options = {
    "Options",
    (const struct option[]){
        {"from", "STEP", .help = "Start at this step, by restoring the keyframe before it."},
        {"bisect", .help = "If the replay differs, find the first instruction that differs."},
        {"translate",
         .help = "Replay a run that was recorded with --engine kvm in the translator, and compare "
                 "only its events. A machine without a matching KVM always does this."},
        OPTION_JSON,
        {0},
    },
};

const struct command replay_command = {
    .name = "replay",
    .summary = "Execute a recorded run again, and check that it is the same",
    .description = "Executes a recorded run again from its stored kernel and files. It compares "
                   "every event with the recording, and it compares the whole machine at every "
                   "keyframe and at the end.\nThe exit status is 0 if the replay is the same, even "
                   "if the recorded command failed, and 1 if it differs." STEP_HELP,
    .examples = "rewind replay last\n"
                "rewind replay last --from 1200 --bisect\n"
                "rewind replay 3fa1c0de --stress 1",
    .operand = &run_operand,
    .groups = {&options, &execution_options},
    .executes = true,
    .main = replay_main,
};
