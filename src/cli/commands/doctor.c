#include "base/resources.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/guest_files.h"
#include "cli/options/inputs.h"
#include "cli/print.h"
#include "cli/session.h"
#include "gc/verify.h"

#include <inttypes.h>
#include <sys/statvfs.h>

enum { MIB = 1 << 20, LEAST_FREE_MIB = 256 };

/* Each examination leaves what it found in `err`, whether or not that is good. */
static bool examine_cpu(struct session *session UNUSED, struct error *err) {
    if (!engine_check_host(err))
        return false;
    uint64_t cpus = resources_cpus("");
    char memory[UNITS_TEXT_SIZE];
    error_set(err,
              "this CPU can run the translator, whose model is %s; a search may use %" PRIu64
              " CPU%s and %s",
              cpu_model_name(CPU_MODEL_SOFT), cpus, plural(cpus),
              units_describe_size(resources_free_memory(""), memory));
    return true;
}

static bool examine_home(struct session *session, struct error *err) {
    AUTO_PENDING struct pending_file probe = {0};
    AUTO_FREE struct digest *runs = NULL;
    size_t count = 0;
    struct statvfs disk;
    if (!session_open_store(session, STORE_WRITE, err) ||
        !store_begin(session->store, &probe, err) ||
        !store_list(session->store, STORE_RUNS, &runs, &count, err))
        return false;
    const char *home = store_home(session->store);
    if (fstatvfs(probe.fd, &disk) != 0)
        return error_errno(err, "cannot learn the free space of %s", home);
    uint64_t free_mib = disk.f_bavail * disk.f_frsize / MIB;
    error_set(err, "%s has %zu run%s, and %" PRIu64 " MiB free", home, count, plural(count),
              free_mib);
    return free_mib >= LEAST_FREE_MIB ||
           error_hint(err, "free some space, or set REWIND_HOME to a directory on another disk");
}

static bool boot_guest(struct machine_config config, struct error *err) {
    CLEANUP(file_unmap) struct mapped_file kernel = {0};
    CLEANUP(file_unmap) struct mapped_file init = {0};
    AUTO_SPEC struct run_spec defaults;
    spec_init(&defaults, 0);
    config.memory_size = defaults.memory;
    struct machine *machine = NULL;
    uint64_t start = units_host_ns();
    bool ok = guest_files_map("kernel", &kernel, err) && guest_files_map("init", &init, err) &&
              engine_check_host(err) && machine_create(&machine, &config, err) &&
              machine_boot(machine, (struct machine_bytes){kernel.data, kernel.size},
                           (struct machine_bytes){init.data, init.size}, err);
    machine_destroy(machine);
    char time[UNITS_TEXT_SIZE];
    if (ok)
        error_set(err, "the guest booted in %s",
                  units_describe_time(units_host_ns() - start, time));
    return ok;
}

static bool examine_guest(struct session *session UNUSED, struct error *err) {
    return boot_guest((struct machine_config){0}, err);
}

static bool examine_kvm(struct error *err) {
    struct machine_config config = {.engine = ENGINE_KVM,
                                    .time_model.kind = TIME_MODEL_STEPS,
                                    .handoff_timeout_ns = SESSION_HANDOFF_TIMEOUT_NS};
    return engine_host_model(ENGINE_KVM, &config.cpu_model, err) && boot_guest(config, err);
}

static const struct {
    const char *name;
    bool (*examine)(struct session *session, struct error *err);
} examinations[] = {
    {"cpu", examine_cpu},
    {"home", examine_home},
    {"guest", examine_guest},
};

struct doctor_report {
    json_t *checks;
    bool json, ok;
};

static void print_finding(const char *verdict, const char *name, const struct error *found) {
    printf("%-8s %-6s ", verdict, name);
    print_escaped(stdout, found->message);
    if (*found->hint)
        printf("\n%16s", "");
    print_escaped(stdout, found->hint);
    putchar('\n');
}

static void add_finding(struct doctor_report *findings, const char *name, bool ok,
                        const struct error *found) {
    findings->ok &= ok;
    json_array_append_new(findings->checks,
                          json_pack("{s:s, s:b, s:o, s:o}", "name", name, "ok", ok, "detail",
                                    json_of_text(found->message), "fix",
                                    json_of_text(*found->hint ? found->hint : NULL)));
    if (!findings->json)
        print_finding(ok ? "ok" : "problem", name, found);
}

/* Nothing needs KVM, so its absence is no problem. The device is not opened. */
static json_t *note_kvm(bool print) {
    enum cpu_model model = CPU_MODEL_SOFT;
    struct error found = {0};
    bool available = engine_host_model(ENGINE_KVM, &model, &found);
    if (available)
        error_set(&found, "this CPU has KVM, with model %s; `rewind doctor --engine kvm` tries it",
                  cpu_model_name(model));
    if (print)
        print_finding(available ? "optional" : "absent", "kvm", &found);
    return json_pack("{s:b, s:o, s:o}", "available", available, "detail",
                     json_of_text(found.message), "fix",
                     json_of_text(*found.hint ? found.hint : NULL));
}

static void add_damage(void *findings, const struct error *problem) {
    add_finding(findings, "store", false, problem);
}

static void examine_store(const struct store *store, struct doctor_report *findings) {
    struct verification verification = {.problem = add_damage, .context = findings};
    struct error found = {0};
    if (!verify_home(&verification, store, &found)) {
        add_damage(findings, &found);
    } else if (verification.problems == 0) {
        error_set(&found, "read %" PRIu64 " stored file%s, and found no damage", verification.files,
                  plural(verification.files));
        add_finding(findings, "store", true, &found);
    }
}

static bool doctor_main(struct session *session, const struct arguments *arguments, int *status,
                        struct error *err) {
    enum engine_choice engine;
    if (!input_request_read_engine(&engine, arguments, err))
        return false;
    bool wants_kvm = engine == ENGINE_CHOSEN_KVM;
    bool json = arguments_has(arguments, "json");
    bool verify = arguments_has(arguments, "verify");
    json_auto_t *checks = json_array();
    struct doctor_report findings = {checks, json, true};
    for (size_t i = 0; i < ARRAY_LENGTH(examinations); i++) {
        struct error found = {0};
        if ((verify || wants_kvm) && examinations[i].examine == examine_guest)
            continue;
        bool ok = examinations[i].examine(session, &found);
        session_explain(session, &found);
        add_finding(&findings, examinations[i].name, ok, &found);
    }
    if (wants_kvm) {
        struct error found = {0};
        bool ok = examine_kvm(&found);
        add_finding(&findings, "kvm", ok, &found);
    }
    json_auto_t *kvm = note_kvm(!json && !verify && !wants_kvm);
    if (verify && session->store)
        examine_store(session->store, &findings);
    *status = !findings.ok;
    if (json)
        print_json(json_pack("{s:b, s:s, s:O, s:O}", "ok", *status == 0, "version", REWIND_VERSION,
                             "checks", checks, "kvm", kvm));
    else if (*status == 0 && !verify)
        puts("Rewind " REWIND_VERSION " is ready. It needs no KVM, counters or privileges.");
    return true;
}

static const struct option_group options = {
    "Options",
    (const struct option[]){
        {"verify",
         .help = "Read everything in the home and report any damage, instead of booting a guest."},
        {"engine", "ENGINE",
         .help = "With kvm, boot the guest on KVM, and report a problem if that fails."},
        OPTION_JSON,
        {0},
    },
};

const struct command doctor_command = {
    .name = "doctor",
    .summary = "Say whether this machine can run Rewind, and what to fix",
    .description = "Checks this machine's CPU and Rewind's home, and boots a guest. The exit "
                   "status is 1 if anything needs fixing.",
    .examples = "rewind doctor\n"
                "rewind doctor --verify",
    .groups = {&options},
    .main = doctor_main,
};
