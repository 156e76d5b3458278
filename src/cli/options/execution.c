#include "cli/options/execution.h"

const struct option_group execution_options = {
    "Execution (these never change the run)",
    (const struct option[]){
        {"wall-timeout", "TIME",
         .help = "Give up after this much real time, and exit with status 124."},
        {"handoff-timeout", "TIME", .copies = COPY_TO_TASKS,
         .help = "With --engine kvm, give up if the guest computes for this long without reaching "
                 "its next step. Default: 30s."},
        {"keyframe-interval", "TIME",
         .help = "Save a keyframe about this often, in real time. A keyframe is a snapshot that "
                 "makes it quick to return to a step. Default: 250ms."},
        {"no-keyframes",
         .help = "Save no keyframes. This uses less disk space, but the first look inside the run "
                 "is slower."},
        {"stress", "SEED", .copies = COPY_TO_TASKS,
         .help = "Test Rewind itself, slowly. At random moments chosen by SEED, it flushes every "
                 "cache, cuts translated blocks short and restores snapshots."},
        {"perf-map",
         .help = "Write /tmp/perf-PID.map, so that perf(1) can name the translated code."},
        {0},
    },
};

bool execution_request_read(struct execution_request *out, const struct arguments *arguments,
                            struct error *err) {
    *out = (struct execution_request){.no_keyframes = arguments_has(arguments, "no-keyframes"),
                                      .perf_map = arguments_has(arguments, "perf-map")};
    return arguments_time(arguments, "keyframe-interval", &out->keyframe_interval_ns, err) &&
           arguments_number(arguments, "stress", 1, UINT64_MAX, &out->stress_seed, err) &&
           arguments_time(arguments, "handoff-timeout", &out->handoff_timeout_ns, err) &&
           arguments_time(arguments, "wall-timeout", &out->wall_timeout_ns, err);
}
