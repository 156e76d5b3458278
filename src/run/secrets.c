#include "run/secrets.h"

#include "input/host/contents.h"
#include "input/host/inventory.h"
#include "run/secret_text.h"

#include <fnmatch.h>
#include <string.h>

enum { MAX_SEARCHED_SIZE = 1 << 20, MAX_FINDINGS = 1000 };

static const char by_name[] = "a secret's name";

static const char *const path_patterns[] = {
    "*/.env",
    "*/.env.*",
    "*/.envrc",
    "*/.netrc",
    "*/.npmrc",
    "*/.pypirc",
    "*/.pgpass",
    "*/.my.cnf",
    "*/.git-credentials",
    "*/.htpasswd",
    "*/.vault-token",
    "*/.aws/*",
    "*/.azure/*",
    "*/.gnupg/*",
    "*/.ssh/id_*",
    "*/id_rsa",
    "*/id_ecdsa",
    "*/id_ed25519",
    "*/.kube/config",
    "*/.docker/config.json",
    "*/.config/gcloud/*",
    "*/.config/gh/hosts.yml",
    "*/credentials",
    "*/credentials.json",
    "*/credentials.toml",
    "*/secrets.json",
    "*/secrets.toml",
    "*/secrets.y*ml",
    "*.key",
    "*.p12",
    "*.pfx",
    "*.kdbx",
    "*.tfstate",
    "/etc/shadow*",
    "/etc/gshadow*",
    "/run/secrets/*",
    "/etc/ssl/private/*",
};

static const char *const harmless_patterns[] = {"*.pub", "*.example", "*.sample", "*.template"};

static bool matches_any(const char *text, const char *const *patterns, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], text, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

/* `mark` is NULL if only the name gives it away. */
static void add_finding(struct string_list *out, const char *thing, const char *mark) {
    AUTO_FREE char *line = mark ? memory_format("%s (it holds %s)", thing, mark)
                                : memory_format("%s (by its name)", thing);
    for (size_t i = 0; i < out->count; i++)
        if (strcmp(out->items[i], line) == 0)
            return;
    if (out->count < MAX_FINDINGS)
        string_list_add(out, line);
}

const char *secrets_in_variable(const char *assignment) {
    size_t length = strcspn(assignment, "=");
    const char *value = assignment + length + (assignment[length] == '=');
    struct secret secret;
    /* An exported shell function is code. */
    bool is_code = strncmp(value, "() {", strlen("() {")) == 0;
    if (secret_find(&secret, value, strlen(value), is_code ? SECRET_IN_SOURCE : SECRET_IN_SETTINGS))
        return secret.what;
    return !is_code && secret_is_named(assignment, length, value, strlen(value)) ? by_name : NULL;
}

void secrets_in_environment(struct string_list *out, const struct run_spec *spec) {
    for (size_t i = 0; i < spec->environment.count; i++) {
        const char *assignment = spec->environment.items[i];
        AUTO_FREE char *variable =
            memory_format("$%.*s", (int)strcspn(assignment, "="), assignment);
        const char *reason = secrets_in_variable(assignment);
        if (reason)
            add_finding(out, variable, reason == by_name ? NULL : reason);
    }
}

/* Programs and libraries are full of the words that they look for, so only text is searched. */
static bool search_part(const struct store *store, const struct host_part *part, const char **mark,
                        struct error *err) {
    uint64_t size = part->node->status.size;
    if (size > MAX_SEARCHED_SIZE)
        return true;
    AUTO_FREE char *text = memory_new(size + 1, 1);
    if (!contents_read(store, part, 0, text, size, err))
        return false;
    struct secret secret;
    if (strlen(text) == size && secret_find(&secret, text, size, SECRET_IN_SOURCE))
        *mark = secret.what;
    return true;
}

bool secrets_in_host_files(struct string_list *out, const struct store *store,
                           const struct run_spec *spec, struct error *err) {
    AUTO_HOST_TREE struct host_tree tree = {0};
    if (!inventory_load(&tree, store, spec_inventory(spec), err))
        return false;
    for (size_t i = 0; i < tree.part_count; i++) {
        const struct host_part *part = tree.parts[i];
        const char *path = part->node->path;
        const char *mark = NULL;
        if (!host_part_has_contents(part) || part->node->status.size == 0)
            continue;
        if (!search_part(store, part, &mark, err))
            return false;
        if (mark || (matches_any(path, path_patterns, ARRAY_LENGTH(path_patterns)) &&
                     !matches_any(path, harmless_patterns, ARRAY_LENGTH(harmless_patterns))))
            add_finding(out, path, mark);
    }
    return true;
}
