#include "cli/options/nix_inputs.h"

#include "cli/nix_packing.h"
#include "cli/options/inputs.h"
#include "cli/packing.h"
#include "cli/print.h"
#include "guest/nix.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define INHERITED_NAME "inherited"

const struct option_group installable_options = {
    "Reading INSTALLABLE",
    (const struct option[]){
        {"file", "FILE", "It is an attribute of this Nix file, or all of it.", 'f'},
        {"expr", "EXPRESSION", "It is an attribute of this expression, or all of it.", 0},
        {"attr", "ATTRIBUTE", "As for nix-build: it is a file, by default ./default.nix.", 'A'},
        {"impure", NULL, "Let the evaluation read the environment and other files.", 0},
        {"nix-arg", "WORD", "Pass one more word to Nix as it evaluates. May be repeated.", 0},
        {0},
    },
};

static bool ends_with(const char *text, const char *suffix) {
    return strlen(text) >= strlen(suffix) &&
           strcmp(text + strlen(text) - strlen(suffix), suffix) == 0;
}

static bool is_directory(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool nix_inputs_is_installable(const char *word) {
    return strpbrk(word, "#:") || ends_with(word, ".drv") || ends_with(word, ".nix") ||
           ((*word == '.' || *word == '/') && is_directory(word));
}

bool nix_inputs_are_given(const struct arguments *arguments) {
    return arguments->installable || arguments_has_any(arguments, &installable_options);
}

static void add_pair(struct string_list *words, const char *option, const char *value) {
    string_list_add(words, option);
    string_list_add(words, value);
}

static void make_words(struct string_list *words, const struct arguments *arguments,
                       const char *installable) {
    const char *file = arguments_value(arguments, "file");
    const char *expression = arguments_value(arguments, "expr");
    const char *attribute = arguments_value(arguments, "attr");
    bool is_file = installable && ends_with(installable, ".nix") && !strchr(installable, '#');
    if (!file && !expression && (attribute || is_file)) {
        file = installable ? installable : ".";
        installable = NULL;
    }
    size_t index = 0;
    for (const char *word; (word = arguments_next(arguments, "nix-arg", &index));)
        string_list_add(words, word);
    if (arguments_has(arguments, "impure"))
        string_list_add(words, "--impure");
    if (file)
        add_pair(words, "--file", file);
    if (expression)
        add_pair(words, "--expr", expression);
    if (attribute || installable)
        add_pair(words, "--", attribute ? attribute : installable);
}

/* What Nix calls a derivation's path differs between its releases, so one is taken as it is. */
static bool resolve(char **path, const struct nix_host *host, const struct arguments *arguments,
                    const char *installable, struct error *err) {
    if (installable && *installable == '/' && ends_with(installable, ".drv")) {
        size_t length = host->root ? strlen(host->root) : 0;
        bool is_place = length > 1 && strncmp(installable, host->root, length) == 0 &&
                        installable[length] == '/';
        *path = memory_copy_string(installable + (is_place ? length : 0));
        return true;
    }
    CLEANUP(string_list_free) struct string_list words = {0};
    make_words(&words, arguments, installable);
    return nix_host_resolve(path, &words, err) ||
           error_wrap(err, "cannot find the derivation%s%s", installable ? " of " : "",
                      installable ? installable : "");
}

/* Leaves only the user's own variables in the spec. */
static bool begin_spec(struct run_spec *out, const struct arguments *arguments, struct error *err) {
    static const char *const decided[] = {"root",       "cwd",   "user",    "stdin", "tty",
                                          "entrypoint", "setup", "service", "ready", "env-from"};
    spec_init(out, (uint64_t)time(NULL));
    string_list_free(&out->environment);
    for (size_t i = 0; i < ARRAY_LENGTH(decided); i++)
        if (arguments_has(arguments, decided[i]))
            return error_set(err,
                             "--%s does not go with a derivation, whose builder starts as it "
                             "would under Nix",
                             decided[i]);
    return inputs_apply_settings(out, arguments, err);
}

static void take_job(struct run_spec *out, const struct builder *builder) {
    CLEANUP(string_list_free) struct string_list given = out->environment;
    out->environment = (struct string_list){0};
    for (size_t i = 0; i < builder->environment.count; i++)
        string_list_add(&out->environment, builder->environment.items[i]);
    for (size_t i = 0; i < given.count; i++)
        spec_set_variable(out, given.items[i]);
    for (size_t i = 0; i < builder->arguments.count; i++)
        string_list_add(&out->arguments, builder->arguments.items[i]);
    free(out->directory);
    free(out->user);
    out->directory = memory_copy_string(ABI_NIX_BUILD_TOP);
    out->user = memory_copy_string(SANDBOX_USER);
}

static bool finish_spec(struct run_spec *out, struct nix_inputs *inputs, struct session *session,
                        const struct arguments *arguments, struct error *err) {
    struct sandbox *sandbox = &inputs->builder.sandbox;
    AUTO_ROOT_IMAGE struct root_image image = {0};
    take_job(out, &inputs->builder);
    session->context.root_name = "";
    /* A Nix that builds without a sandbox lets its builders have the host's shell. */
    if ((!sandbox->shell && !session_find_guest_file("busybox", &sandbox->shell, err)) ||
        !session_open_store(session, STORE_WRITE, err) ||
        !inputs_store_guest(out, session->store, err) ||
        !nix_packing_make_image(&image, session, &inputs->host, sandbox, err))
        return false;
    out->root = image.digest;
    return packing_apply_mounts(out, session, arguments, err);
}

bool nix_inputs_make_spec(struct run_spec *out, struct nix_inputs *inputs, struct session *session,
                          const struct arguments *arguments, const char *installable,
                          struct error *err) {
    if (!begin_spec(out, arguments, err) || !nix_host_open(&inputs->host, err) ||
        !resolve(&out->derivation, &inputs->host, arguments, installable, err))
        return stop_requested(&session->stop) && stop_error(err);
    if (!builder_plan(&inputs->builder, &inputs->host, out->derivation, out->cores, err))
        return stop_requested(&session->stop) ? stop_error(err)
                                              : error_wrap(err, "cannot build %s", out->derivation);
    for (size_t i = 0; i < inputs->builder.left_out.count; i++)
        print_note("left out %s of Nix's sandbox-paths; --mount adds it",
                   inputs->builder.left_out.items[i]);
    return finish_spec(out, inputs, session, arguments, err);
}

bool nix_inputs_inherit_spec(struct run_spec *out, struct nix_inputs *inputs,
                             struct session *session, const struct arguments *arguments,
                             struct error *err) {
    CLEANUP(string_list_free) struct string_list outputs = {0};
    size_t index = 0;
    for (const char *text; (text = arguments_next(arguments, "output", &index));)
        string_list_add(&outputs, text);
    if (!begin_spec(out, arguments, err) ||
        !builder_inherit(&inputs->builder, &arguments->operands, &outputs, out->cores, err))
        return false;
    out->derivation = memory_copy_string(INHERITED_NAME);
    return finish_spec(out, inputs, session, arguments, err);
}

void nix_inputs_free(struct nix_inputs *inputs) {
    nix_host_free(&inputs->host);
    builder_free(&inputs->builder);
}

/* A plain name is one of nixpkgs, as for `nix-shell -p`. A path that is in the store already, or a
 * link to one, needs no evaluation. */
static bool realise_package(struct string_list *paths, const struct nix_host *host,
                            const char *package, struct error *err) {
    CLEANUP(string_list_free) struct string_list words = {0};
    CLEANUP(string_list_free) struct string_list wanted = {0};
    AUTO_FREE char *named = memory_format("nixpkgs#%s", package);
    AUTO_FREE char *path = NULL;
    struct digest hash;
    bool is_plain = !strpbrk(package, "#:/") && *package != '.';
    if (ends_with(package, ".drv") || (!is_plain && nix_host_hash(&hash, package)))
        path = memory_copy_string(package);
    add_pair(&words, "--", is_plain ? named : package);
    if (!path && !nix_host_resolve(&path, &words, err))
        return false;

    /* A package's other outputs, such as its debug information, may be large. */
    AUTO_DERIVATION struct derivation derivation = {0};
    if (ends_with(path, ".drv") && !nix_host_read(&derivation, host, path, err))
        return false;
    const char *output = derivation_output(&derivation, "out") ? "!out" : "";
    AUTO_FREE char *word =
        memory_format("%s%s", path, derivation_output(&derivation, "bin") ? "!bin" : output);
    string_list_add(&wanted, word);
    return nix_host_realise(paths, &wanted, err);
}

bool nix_inputs_map_packages(struct mapped_file *image, struct string_list *words,
                             struct session *session, const struct arguments *arguments,
                             struct error *err) {
    AUTO_NIX_HOST struct nix_host host;
    CLEANUP(string_list_free) struct string_list paths = {0};
    if (!nix_host_open(&host, err))
        return error_wrap(err, "--with");
    size_t index = 0;
    for (const char *package; (package = arguments_next(arguments, "with", &index));)
        if (!realise_package(&paths, &host, package, err))
            return error_wrap(err, "--with %s", package);
    const char *slash = paths.count ? strrchr(paths.items[0], '/') : NULL;
    if (!slash)
        return error_set(err, "Nix gave no store path for --with");

    AUTO_SANDBOX struct sandbox sandbox = {
        .store = memory_format("%.*s", (int)(slash - paths.items[0]), paths.items[0])};
    AUTO_BUFFER struct buffer programs = {0};
    for (size_t i = 0; i < paths.count; i++)
        buffer_format(&programs, "%s%s/bin", i ? ":" : "", paths.items[i]);
    add_pair(words, sandbox.store, (const char *)programs.data);
    return nix_host_closure(&sandbox.paths, &paths, err) &&
           nix_packing_map_checked(image, session, &host, &sandbox, err);
}
