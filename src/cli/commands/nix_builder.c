#include "cli/exit_status.h"
#include "cli/live.h"
#include "cli/options/inputs.h"
#include "cli/options/nix_inputs.h"
#include "nix/extract.h"

#include <stdlib.h>

/* Outside all that the guest is given, and gone with the sandbox. */
#define SANDBOX_HOME "/tmp/rewind"

static bool nix_builder_main(struct session *session, const struct arguments *arguments,
                             int *status, struct error *err) {
    AUTO_SPEC struct run_spec spec = {0};
    AUTO_NIX_INPUTS struct nix_inputs inputs = {0};
    AUTO_LIVE struct live live = {.keeps_log_whole = true};
    session->context.keyframe_interval_ns = 0;
    session->home = memory_copy_string(SANDBOX_HOME);
    if (!arguments_has(arguments, "output"))
        return error_set(err, "a builder needs at least one --output");
    if (!nix_inputs_inherit_spec(&spec, &inputs, session, arguments, err) ||
        !live_run(&live, session, arguments, &spec, err))
        return false;
    *status = exit_status_of_outcome(live.recording.record.ending.outcome);
    return *status != 0 ||
           extract_outputs(runner_machine(live.runner), &inputs.builder.sandbox, err);
}

static const struct option_group options = {
    "Options",
    (const struct option[]){
        {"output", "NAME=PATH", "One of the derivation's outputs. May be repeated.", 0},
        {0},
    },
};

const struct command nix_builder_command = {
    .name = "nix-builder",
    .summary = "Stand in for a derivation's builder, for inRewind",
    .description = "For Nix to start, in its sandbox, in place of a builder. Runs the builder in "
                   "the virtual machine with the same environment and files, and copies its "
                   "outputs back. `inRewind` in Rewind's nix folder sets this up.",
    .examples = "rewind nix-builder --output out=$out --seed 3 -- /bin/sh -e build.sh",
    .operands = OPERANDS_COMMAND,
    .groups = {&options, &input_options},
    .executes = true,
    .main = nix_builder_main,
};
