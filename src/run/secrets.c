#include "run/secrets.h"

#include "input/host/contents.h"
#include "input/host/inventory.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

enum { MAX_SEARCHED_SIZE = 1 << 20, MAX_FINDINGS = 1000 };

static const char *const variable_patterns[] = {
    "*TOKEN",        "*TOKEN_*",  "*SECRET*",      "*PASSWORD*",    "*PASSWD*",
    "*CREDENTIALS*", "*_API_KEY", "*_ACCESS_KEY*", "*PRIVATE_KEY*", "API_KEY",
};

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

/* Each counts if it is followed by this many of the characters that tokens are made of. */
static const struct {
    const char *start, *what;
    size_t length;
} marks[] = {
    {"PRIVATE KEY-----\n", "a private key", 0},
    {"PRIVATE KEY-----\r\n", "a private key", 0},
    {"PRIVATE KEY-----\\n", "a private key", 32},
    {"BEGIN PGP PRIVATE KEY BLOCK-----\n", "a private key", 0},
    {"AKIA", "an AWS access key", 16},
    {"ghp_", "a GitHub token", 36},
    {"gho_", "a GitHub token", 36},
    {"github_pat_", "a GitHub token", 40},
    {"glpat-", "a GitLab token", 20},
    {"xoxb-", "a Slack token", 24},
    {"xoxp-", "a Slack token", 24},
    {"sk_live_", "a Stripe key", 24},
};

static bool matches_any(const char *text, const char *const *patterns, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], text, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

static bool is_token_character(char character) {
    return isalnum((unsigned char)character) || character == '_' || character == '-';
}

static const char *find_mark(const char *text) {
    for (size_t i = 0; i < ARRAY_LENGTH(marks); i++) {
        for (const char *at = text; (at = strstr(at, marks[i].start)); at++) {
            const char *rest = at + strlen(marks[i].start);
            size_t length = 0;
            while (length < marks[i].length && is_token_character(rest[length]))
                length++;
            if (length == marks[i].length && (at == text || !isalnum((unsigned char)at[-1])))
                return marks[i].what;
        }
    }
    return NULL;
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

void secrets_in_environment(struct string_list *out, const struct run_spec *spec) {
    for (size_t i = 0; i < spec->environment.count; i++) {
        const char *assignment = spec->environment.items[i];
        size_t length = strcspn(assignment, "=");
        AUTO_FREE char *variable = memory_format("$%.*s", (int)length, assignment);
        const char *mark = find_mark(assignment + length);
        if (mark || (strlen(assignment) > length + 1 &&
                     matches_any(variable + 1, variable_patterns, ARRAY_LENGTH(variable_patterns))))
            add_finding(out, variable, mark);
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
    *mark = strlen(text) == size ? find_mark(text) : NULL;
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
