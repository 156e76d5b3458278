#include "cli/options/inputs.h"

#include "base/units.h"
#include "cli/options/decisions.h"
#include "cli/options/environment.h"
#include "cli/options/epoch.h"
#include "cli/options/host_defaults.h"
#include "cli/options/host_environment.h"
#include "cli/options/image_settings.h"
#include "cli/options/plan.h"
#include "cli/options/test_caches.h"
#include "cli/packing.h"
#include "cli/print.h"
#include "engine/kvm/host.h"
#include "input/feed.h"
#include "input/host/view.h"
#include "store/blob.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MIB = 1 << 20 };

const struct option_group input_options = {
    "Inputs (each is part of the run's id)",
    (const struct option[]){
        {"root", "ROOT",
         "The guest's files: a directory, a tar, an erofs image, a `docker save` archive or an OCI "
         "layout, where PATH:NAME chooses among images. It is never written to. Default: this "
         "machine's own files, with this directory and user.",
         0},
        {"mount", "HOST:GUEST[:ro]",
         "Put a copy of a directory, a file or anything that --root takes at GUEST. The guest's "
         "writes never reach the host, and fail with :ro. May be repeated.",
         0},
        {"entrypoint", "PROGRAM", "In place of the image's Entrypoint and Cmd. May be empty.", 0},
        {"cwd", "DIR", "The working directory, made if it is missing. Default: the image's, or /.",
         'w'},
        {"env", "NAME[=VALUE]", "Set a variable, or copy it from here. May be repeated.", 'e'},
        {"env-file", "FILE", "Set the variables in FILE, one on each line, as Docker does.", 0},
        {"env-from", "RUN",
         "Start from exactly that run's variables, in place of this shell's or the image's.", 0},
        {"user", "USER[:GROUP]", "Names in the root, or numbers. Default: the image's, or root.",
         'u'},
        {"stdin", "FILE",
         "Standard input, read whole beforehand; - for ours. Default: ours if it is a pipe or a "
         "file, as far as the command reads it.",
         0},
        {"tty", NULL, "Give the command a terminal.", 't'},
        {"setup", "CMD", "Run this shell command first, unperturbed. May be repeated.", 0},
        {"service", "CMD", "Then start this one, and keep it running. May be repeated.", 0},
        {"ready", "CMD", "Then try this one until it passes. May be repeated.", 0},
        {"seed", "N", "The guest's randomness. Default: 0.", 0},
        {"schedule", "N", "Hold threads at places drawn from N. Default: 0, for no holds.", 0},
        {"decisions", "FILE", "Hold threads exactly as in the JSON of `check` or `show`.", 0},
        OPTIONS_OF_VARIATION,
        {"epoch", "SECONDS", "The wall clock at the start. Default: about noon tomorrow.", 0},
        {"backdate", NULL,
         "Date the files that are newer than --epoch just before it, in their order. It is the "
         "default without --epoch.",
         0},
        {"cores", "N", "How many CPUs programs see. Default: 4.", 0},
        {"memory", "SIZE", "The guest's memory. Default: 2G.", 'm'},
        {"timeout", "TIME", "A limit in virtual time. Default: 1h.", 0},
        {"time-model", "MODEL",
         "instructions:S, where each takes 2^S ns and S is from -2 to 7, or steps. Default: "
         "instructions:0.",
         0},
        {"engine", "ENGINE",
         "What executes the guest: soft, the translator, or kvm, the real CPU, whose time model is "
         "steps. Default: soft.",
         0},
        {0},
    },
};

bool inputs_parse_engine(const char *name, bool *is_kvm, struct error *err) {
    *is_kvm = strcmp(name, "kvm") == 0;
    if (*is_kvm || strcmp(name, "soft") == 0)
        return true;
    error_set(err, "there is no engine '%s'", name);
    return error_hint(err, "use --engine soft, which is the default, or --engine kvm");
}

/* A recorded run keeps its own CPU model, whatever this machine has. */
static bool apply_engine(struct run_spec *spec, const char *name, struct error *err) {
    bool is_kvm = false;
    if (!name)
        return true;
    if (!inputs_parse_engine(name, &is_kvm, err))
        return false;
    if (!is_kvm) {
        if (spec_is_for_kvm(spec))
            spec->cpu_model = CPU_MODEL_SOFT;
        return true;
    }
    spec->time_model = (struct time_model){.kind = TIME_MODEL_STEPS};
    return spec_is_for_kvm(spec) || kvm_host_model(&spec->cpu_model, err) ||
           error_wrap(err, "--engine kvm");
}

static bool apply_time_model(struct run_spec *spec, const char *text, struct error *err) {
    if (text && !time_model_parse(&spec->time_model, text, err))
        return false;
    if (!spec_is_for_kvm(spec) || spec->time_model.kind == TIME_MODEL_STEPS)
        return true;
    error_set(err, "KVM counts no instructions, so its time model is steps, not %s", text);
    return error_hint(err, "drop --time-model, or use --engine soft");
}

static bool apply_memory(struct run_spec *spec, const char *text, struct error *err) {
    char least[UNITS_TEXT_SIZE];
    char most[UNITS_TEXT_SIZE];
    if (!text)
        return true;
    if (!units_parse_size(text, &spec->memory, err))
        return error_wrap(err, "--memory");
    if (spec->memory < MACHINE_MIN_MEMORY || spec->memory > MACHINE_MAX_MEMORY)
        return error_set(err, "--memory takes a size from %s to %s, not '%s'",
                         units_format_size(MACHINE_MIN_MEMORY, least),
                         units_format_size(MACHINE_MAX_MEMORY, most), text);
    spec->memory = (spec->memory + MIB - 1) / MIB * MIB;
    return true;
}

static bool apply_machine(struct run_spec *spec, const struct arguments *arguments,
                          struct error *err) {
    return apply_engine(spec, arguments_value(arguments, "engine"), err) &&
           apply_time_model(spec, arguments_value(arguments, "time-model"), err) &&
           apply_memory(spec, arguments_value(arguments, "memory"), err) &&
           arguments_number(arguments, "cores", 1, MACHINE_MAX_CORES, &spec->cores, err) &&
           arguments_number(arguments, "seed", 0, UINT64_MAX, &spec->seed, err) &&
           arguments_number(arguments, "epoch", 0, MACHINE_MAX_EPOCH, &spec->epoch, err) &&
           arguments_time(arguments, "timeout", &spec->timeout_ns, err);
}

static bool apply_schedule(struct run_spec *spec, const struct arguments *arguments,
                           struct error *err) {
    const char *path = arguments_value(arguments, "decisions");
    if (!arguments_number(arguments, "schedule", 0, UINT64_MAX, &spec->schedule, err))
        return false;
    if (!path)
        return true;
    if (spec->schedule && arguments_has(arguments, "schedule"))
        return error_set(err, "--schedule and --decisions each choose the holds: give only one");
    holds_free(&spec->holds);
    return decisions_read_file(&spec->holds, path, err);
}

static void replace(char **field, const char *value) {
    if (!value)
        return;
    free(*field);
    *field = memory_copy_string(value);
}

static bool apply_job(struct run_spec *spec, const struct arguments *arguments, struct error *err) {
    const char *directory = arguments_value(arguments, "cwd");
    if (directory && *directory != '/')
        return error_set(err, "--cwd takes an absolute path in the guest, not '%s'", directory);
    replace(&spec->directory, directory);
    replace(&spec->user, arguments_value(arguments, "user"));
    spec->tty = spec->tty || arguments_has(arguments, "tty");
    if (spec->tty && !spec_variable(spec, "TERM"))
        spec_set_variable(spec, "TERM=xterm");
    return true;
}

static bool apply_variables(struct run_spec *spec, const struct arguments *arguments,
                            struct error *err) {
    /* As in Docker, --env wins over --env-file whichever comes first. */
    size_t index = 0;
    for (const char *path; (path = arguments_next(arguments, "env-file", &index));)
        if (!environment_read_file(spec, path, err))
            return false;
    index = 0;
    for (const char *text; (text = arguments_next(arguments, "env", &index));)
        if (!environment_set(spec, text, err))
            return error_wrap(err, "--env");
    return true;
}

static bool apply_all_but_variables(struct run_spec *spec, const struct arguments *arguments,
                                    struct error *err) {
    return apply_machine(spec, arguments, err) && apply_schedule(spec, arguments, err) &&
           plan_apply(spec, arguments, err) && apply_job(spec, arguments, err) &&
           packing_check_mounts(arguments, err);
}

bool inputs_apply_settings(struct run_spec *spec, const struct arguments *arguments,
                           struct error *err) {
    return apply_all_but_variables(spec, arguments, err) && apply_variables(spec, arguments, err);
}

static bool store_input(struct run_spec *spec, const struct store *store, const char *path,
                        struct error *err) {
    AUTO_BUFFER struct buffer input = {0};
    spec->has_input = true;
    return (strcmp(path, "-") == 0
                ? file_read_fd(STDIN_FILENO, "standard input", FEED_MAX_SIZE, &input, err)
                : file_read(path, FEED_MAX_SIZE, &input, err)) &&
           blob_put(store, input.data, input.size, &spec->input, err);
}

static bool store_root(struct run_spec *spec, struct session *session, const char *source,
                       struct root_image *image, struct error *err) {
    bool ok =
        packing_make_image(image, session, &(struct root_source){source, .use = ROOT_MAIN}, err);
    spec->root = image->digest;
    session->root_name = realpath(source, NULL);
    session->context.root_name = session->root_name ? session->root_name : source;
    return ok;
}

static bool store_files(struct run_spec *spec, struct session *session,
                        const struct arguments *arguments, struct root_image *image,
                        struct error *err) {
    const char *input = arguments_value(arguments, "stdin");
    const char *root = arguments_value(arguments, "root");
    return (!input || store_input(spec, session->store, input, err)) &&
           (!root || store_root(spec, session, root, image, err)) &&
           packing_apply_mounts(spec, session, arguments, err);
}

bool inputs_apply_files(struct run_spec *spec, struct session *session,
                        const struct arguments *arguments, struct error *err) {
    AUTO_ROOT_IMAGE struct root_image image = {0};
    const char *lender = arguments_value(arguments, "env-from");
    if (arguments_has(arguments, "backdate"))
        session->backdates_to = spec->epoch;
    return image_settings_check_entrypoint(spec, arguments, err) &&
           (!lender || (environment_take_from_run(spec, session, lender, err) &&
                        apply_variables(spec, arguments, err))) &&
           store_files(spec, session, arguments, &image, err);
}

/* The variables of `given` win over the image's. */
static bool complete_job(struct run_spec *spec, const struct run_spec *given,
                         struct session *session, const struct arguments *arguments,
                         struct error *err) {
    AUTO_ROOT_IMAGE struct root_image image = {0};
    if (!store_files(spec, session, arguments, &image, err) ||
        !image_settings_apply(spec, image.settings, arguments, err))
        return false;
    if (arguments_has(arguments, "env-from"))
        string_list_free(&spec->environment);
    for (size_t i = 0; i < given->environment.count; i++)
        spec_set_variable(spec, given->environment.items[i]);
    test_caches_turn_off(spec);
    return true;
}

static bool store_guest_file(const struct store *store, const char *name, struct digest *id,
                             struct error *err) {
    AUTO_FREE char *path = NULL;
    return session_find_guest_file(name, &path, err) && blob_put_file(store, path, id, err);
}

bool inputs_store_guest(struct run_spec *spec, const struct store *store, struct error *err) {
    return store_guest_file(store, "kernel", &spec->kernel, err) &&
           store_guest_file(store, "init", &spec->init, err);
}

static void apply_date(struct run_spec *spec, const struct run_spec *given, struct session *session,
                       const struct arguments *arguments) {
    const char *zone = spec_variable(given, "TZ") ?: spec_variable(spec, "TZ");
    if (!arguments_has(arguments, "epoch") && (zone || spec->host))
        spec->epoch = epoch_default(zone);
    if (!epoch_backdates(arguments))
        return;
    session->backdates_to = spec->epoch;
    if (spec->host)
        host_view_backdate(spec->host, spec->epoch);
}

static void note_pause(void) {
    print_progress_end();
    print_note("the command wants standard input, which is open but silent; if nothing will come, "
               "add </dev/null");
}

static void pass_standard_input(struct run_spec *spec, const struct session *session) {
    if (spec->has_input || !feed_is_possible(STDIN_FILENO))
        return;
    spec->has_input = true;
    spec->feed =
        feed_create(&(struct feed_source){STDIN_FILENO, &session->stop.requested, note_pause});
}

/* The same files may be in another directory by now. */
static bool borrow_variables(struct run_spec *given, const struct run_spec *spec,
                             struct session *session, const char *lender, struct error *err) {
    if (!session_open_store(session, STORE_WRITE, err) ||
        !environment_take_from_run(given, session, lender, err))
        return false;
    if (spec->host && spec_variable(given, "PWD")) {
        AUTO_FREE char *assignment = memory_format("PWD=%s", spec->directory);
        spec_set_variable(given, assignment);
    }
    return true;
}

bool inputs_make_spec(struct run_spec *out, struct session *session,
                      const struct arguments *arguments, struct error *err) {
    spec_init(out, (uint64_t)time(NULL));
    for (size_t i = 0; i < arguments->operands.count; i++)
        string_list_add(&out->arguments, arguments->operands.items[i]);
    AUTO_SPEC struct run_spec given = {0};
    const char *lender = arguments_value(arguments, "env-from");
    if ((!arguments_has(arguments, "root") && !host_defaults_apply(out, err)) ||
        !apply_all_but_variables(out, arguments, err) ||
        (lender && !borrow_variables(&given, out, session, lender, err)) ||
        !apply_variables(&given, arguments, err))
        return false;
    if (out->host && !lender)
        host_environment_pass(out);
    apply_date(out, &given, session, arguments);
    if (!session_open_store(session, STORE_WRITE, err) ||
        !inputs_store_guest(out, session->store, err) ||
        !complete_job(out, &given, session, arguments, err) ||
        (out->host && !host_defaults_check(out, session->store, err)))
        return false;
    if (out->host && !lender)
        host_environment_note_secrets(out);
    pass_standard_input(out, session);
    return true;
}
