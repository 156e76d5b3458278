#include "nix/sandbox.h"

#include "guest/nix.h"
#include "input/archive/spool.h"
#include "input/cache/cache.h"
#include "input/erofs/erofs.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Under Nix's daemon, what root owns appears in the sandbox as nobody's. */
enum { BUILDER_UID = 1000, BUILDER_GID = 100, NOBODY = 65534, STORE_TIME = 1 };
enum { READ_ONLY = 0444, EXECUTABLE = 0555 };
/* Part of the fingerprint, so that an image of an earlier layout is not taken for this one. */
enum { LAYOUT_VERSION = 1 };

static const struct {
    const char *path;
    mode_t mode;
    uid_t uid;
    gid_t gid;
    const char *text;
} fixtures[] = {
    {"/", S_IFDIR | 0750, NOBODY, BUILDER_GID, NULL},
    {"/bin", S_IFDIR | 0755, NOBODY, NOBODY, NULL},
    {"/etc", S_IFDIR | 0755, NOBODY, NOBODY, NULL},
    {"/tmp", S_IFDIR | 01777, NOBODY, NOBODY, NULL},
    {ABI_NIX_BUILD_TOP, S_IFDIR | 0700, BUILDER_UID, BUILDER_GID, NULL},
    {"/etc/group", S_IFREG | 0644, NOBODY, NOBODY, "root:x:0:\nnixbld:!:100:\nnogroup:x:65534:\n"},
    {"/etc/hosts", S_IFREG | 0644, NOBODY, NOBODY, "127.0.0.1 localhost\n::1 localhost\n"},
    {"/etc/passwd", S_IFREG | 0644, NOBODY, NOBODY,
     "root:x:0:0:Nix build user:/build:/noshell\n"
     "nixbld:x:1000:100:Nix build user:/build:/noshell\n"
     "nobody:x:65534:65534:Nobody:/:/noshell\n"},
};

struct packer {
    const struct sandbox *sandbox;
    char *images;       /* the home's folder */
    struct scan *scans; /* one for each store path, and then the shell's */
    struct tree tree;
    struct patch patch;
    struct progress progress;
};

static void packer_free(struct packer *packer) {
    for (size_t i = 0; i <= packer->sandbox->paths.count; i++)
        scan_free(&packer->scans[i]);
    free(packer->scans);
    free(packer->images);
    tree_free(&packer->tree);
    patch_free(&packer->patch);
}

void sandbox_add_file(struct sandbox *sandbox, const char *name, const char *text) {
    string_list_add(&sandbox->file_names, name);
    string_list_add(&sandbox->file_texts, text);
}

void sandbox_free(struct sandbox *sandbox) {
    free(sandbox->store);
    free(sandbox->shell);
    string_list_free(&sandbox->paths);
    string_list_free(&sandbox->file_names);
    string_list_free(&sandbox->file_texts);
    string_list_free(&sandbox->output_names);
    string_list_free(&sandbox->output_paths);
    *sandbox = (struct sandbox){0};
}

bool sandbox_scan_path(struct scan *out, const struct nix_host *host, const char *path,
                       const char *home, struct error *err) {
    AUTO_FREE char *place = nix_host_place(host, path);
    struct scan_entry link = {.name = ""};
    if (lstat(place, &link.status) != 0)
        return error_errno(err, "cannot read %s", place);
    if (!S_ISLNK(link.status.st_mode))
        return scan_source(out, place, home, err);
    link.path = memory_copy_string(place);
    *out = (struct scan){memory_new(1, sizeof link), 1, 1};
    out->entries[0] = link;
    return true;
}

static bool scan_all(struct packer *packer, const struct nix_host *host, const char *home,
                     struct error *err) {
    const struct sandbox *sandbox = packer->sandbox;
    for (size_t i = 0; i < sandbox->paths.count; i++)
        if (!sandbox_scan_path(&packer->scans[i], host, sandbox->paths.items[i], home, err))
            return false;
    return !sandbox->shell ||
           scan_source(&packer->scans[sandbox->paths.count], sandbox->shell, home, err) ||
           error_wrap(err, "the sandbox's /bin/sh, %s", sandbox->shell);
}

static struct digest fingerprint_of(const struct packer *packer) {
    const struct sandbox *sandbox = packer->sandbox;
    const struct string_list *lists[] = {&sandbox->paths, &sandbox->file_names,
                                         &sandbox->file_texts, &sandbox->output_names,
                                         &sandbox->output_paths};
    struct hasher hasher;
    hasher_init(&hasher);
    hasher_add_u64(&hasher, LAYOUT_VERSION);
    hasher_add_u64(&hasher, sandbox->release.refuses_getxattr);
    hasher_add_u64(&hasher, sandbox->release.refuses_listxattr);
    for (size_t i = 0; i < ARRAY_LENGTH(lists); i++) {
        hasher_add_u64(&hasher, lists[i]->count);
        for (size_t j = 0; j < lists[i]->count; j++)
            hasher_add_string(&hasher, lists[i]->items[j]);
    }
    for (size_t i = 0; i <= sandbox->paths.count; i++) {
        struct digest part = scan_fingerprint(&packer->scans[i]);
        hasher_add(&hasher, &part, sizeof part);
    }
    return hasher_finish(&hasher);
}

/* Hard links are not kept: they say only whether the host has optimised its store. */
static bool add_stored(struct tree *tree, const char *top, const struct scan_entry *entry,
                       struct error *err) {
    const struct stat *host = &entry->status;
    char target[PATH_MAX + 1];
    if (!scan_read_link(entry, target, err))
        return false;
    mode_t rights = host->st_mode & S_IXUSR ? EXECUTABLE : READ_ONLY;
    struct node_status status = {(host->st_mode & S_IFMT) |
                                     (S_ISLNK(host->st_mode) ? ACCESSPERMS : rights),
                                 NOBODY, NOBODY, .mtime = {.tv_sec = STORE_TIME}};
    AUTO_FREE char *path = memory_format("%s%s", top, entry->name);
    struct node *node = NULL;
    if (!tree_add(tree, path, &status, target, &node, err))
        return false;
    return !S_ISREG(host->st_mode) ||
           tree_set_content(tree, node,
                            (struct content){.size = (uint64_t)host->st_size,
                                             .path = memory_copy_string(entry->path),
                                             .version = file_version_of(host)},
                            err);
}

static bool add_made(struct packer *packer, const char *path, struct node_status status,
                     const void *data, size_t size, struct error *err) {
    struct node *node = NULL;
    status.mtime.tv_sec = STORE_TIME;
    return (tree_add(&packer->tree, path, &status, "", &node, err) &&
            (size == 0 || (spool_reserve(&packer->tree, node, size, packer->images, err) &&
                           spool_write(&packer->tree, node, 0, data, size, err)))) ||
           error_wrap(err, "%s", path);
}

static bool add_fixtures(struct packer *packer, struct error *err) {
    for (size_t i = 0; i < ARRAY_LENGTH(fixtures); i++) {
        struct node_status status = {fixtures[i].mode, fixtures[i].uid, .gid = fixtures[i].gid};
        const char *text = fixtures[i].text;
        if (!add_made(packer, fixtures[i].path, status, text, text ? strlen(text) : 0, err))
            return false;
    }
    struct node_status store = {S_IFDIR | 01775, NOBODY, .gid = BUILDER_GID};
    return add_made(packer, packer->sandbox->store, store, NULL, 0, err);
}

static bool add_job_files(struct packer *packer, struct error *err) {
    const struct sandbox *sandbox = packer->sandbox;
    struct node_status status = {S_IFREG | 0644, BUILDER_UID, .gid = BUILDER_GID};
    for (size_t i = 0; i < sandbox->file_names.count; i++) {
        AUTO_FREE char *path = memory_format(ABI_NIX_BUILD_TOP "/%s", sandbox->file_names.items[i]);
        const char *text = sandbox->file_texts.items[i];
        if (!add_made(packer, path, status, text, strlen(text), err))
            return false;
    }
    AUTO_BUFFER struct buffer outputs = {0};
    for (size_t i = 0; i < sandbox->output_names.count; i++)
        buffer_format(&outputs, "%s%c%s%c", sandbox->output_names.items[i], '\0',
                      sandbox->output_paths.items[i], '\0');
    return add_made(packer, ABI_NIX_OUTPUTS, status, outputs.data, outputs.size, err) &&
           (!sandbox->release.refuses_getxattr ||
            add_made(packer, ABI_NIX_NO_GETXATTR, status, NULL, 0, err)) &&
           (!sandbox->release.refuses_listxattr ||
            add_made(packer, ABI_NIX_NO_LISTXATTR, status, NULL, 0, err));
}

static bool fill_tree(struct packer *packer, struct error *err) {
    const struct string_list *paths = &packer->sandbox->paths;
    if (!add_fixtures(packer, err) || !add_job_files(packer, err))
        return false;
    for (size_t i = 0; i <= paths->count; i++) {
        const struct scan *scan = &packer->scans[i];
        const char *top = i < paths->count ? paths->items[i] : "/bin/sh";
        for (size_t j = 0; j < scan->count; j++)
            if (!add_stored(&packer->tree, top, &scan->entries[j], err))
                return error_wrap(err, "%s", scan->entries[j].path);
    }
    /* Our own BusyBox, which replaces a shell that Nix was not given, is not executable. */
    struct node *shell = tree_find(&packer->tree, "/bin/sh");
    if (shell)
        shell->status.mode |= EXECUTABLE;
    return true;
}

/* All the images of one store are remembered under its name, so that each can be a patch of an
 * earlier one: most of a closure is the compiler. */
bool sandbox_pack(struct root_image *out, const char *home, const struct nix_host *host,
                  const struct sandbox *sandbox, struct progress_listener progress,
                  struct error *err) {
    CLEANUP(packer_free)
    struct packer packer = {sandbox, cache_directory(home),
                            memory_new(sandbox->paths.count + 1, sizeof *packer.scans), tree_new(),
                            .progress.listener = progress};
    AUTO_FREE char *source = nix_host_place(host, sandbox->store);
    if (!scan_all(&packer, host, home, err))
        return false;
    struct digest fingerprint = fingerprint_of(&packer);
    if (cache_recall(out, home, source, &fingerprint))
        return true;

    AUTO_PENDING struct pending_file file = {0};
    cache_recall_base(&packer.patch, home, source);
    if (!cache_begin(&file, home, err) || !fill_tree(&packer, err) ||
        !erofs_write(&packer.tree, file.fd, &packer.patch, &packer.progress, err) ||
        !cache_commit(out, home, &file, &packer.patch, &packer.progress, err))
        return false;
    cache_remember(out, home, source, &fingerprint, &packer.patch);
    return true;
}
