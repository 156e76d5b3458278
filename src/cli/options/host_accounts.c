#include "cli/options/host_accounts.h"

#include "base/u64_map.h"

#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The main one comes first. The caller frees the result. */
static gid_t *own_groups(size_t *count) {
    int others = getgroups(0, NULL);
    gid_t *groups = memory_new(others + 1, sizeof *groups);
    others = getgroups(others, groups + 1);
    groups[0] = getegid();
    *count = 1;
    for (int i = 1; i <= others; i++)
        if (groups[i] != groups[0])
            groups[(*count)++] = groups[i];
    return groups;
}

void host_accounts_set_user(struct run_spec *spec) {
    size_t count = 0;
    AUTO_FREE gid_t *groups = own_groups(&count);
    struct buffer text = {0};
    buffer_format(&text, "%u:%u:", geteuid(), groups[0]);
    for (size_t i = 1; i < count; i++)
        buffer_format(&text, "%s%u", i > 1 ? "," : "", groups[i]);
    free(spec->user);
    spec->user = (char *)text.data;
}

static void close_file(FILE **file) {
    if (*file)
        fclose(*file);
}

static bool is_local_user(uid_t uid) {
    CLEANUP(close_file) FILE *file = fopen("/etc/passwd", "re");
    for (const struct passwd *entry; file && (entry = fgetpwent(file));)
        if (entry->pw_uid == uid)
            return true;
    return false;
}

static struct u64_map local_groups(void) {
    struct u64_map groups = {0};
    CLEANUP(close_file) FILE *file = fopen("/etc/group", "re");
    for (const struct group *entry; file && (entry = fgetgrent(file));)
        *u64_map_at(&groups, entry->gr_gid) = 1;
    return groups;
}

/* Neither a password's hash nor a group's other members are the run's business. */
void host_accounts_add_missing(struct run_spec *spec) {
    bool is_local = is_local_user(geteuid());
    const struct passwd *account = getpwuid(geteuid());
    if (account && !is_local) {
        AUTO_FREE char *line =
            memory_format("%s:x:%u:%u:%s:%s:%s", account->pw_name, account->pw_uid, account->pw_gid,
                          account->pw_gecos, account->pw_dir, account->pw_shell);
        string_list_add(&spec->passwd_lines, line);
    }
    size_t count = 0;
    AUTO_FREE gid_t *groups = own_groups(&count);
    CLEANUP(u64_map_free) struct u64_map local = local_groups();
    for (size_t i = 0; i < count; i++) {
        const struct group *group = u64_map_get(&local, groups[i]) ? NULL : getgrgid(groups[i]);
        if (!group)
            continue;
        AUTO_FREE char *line = memory_format("%s:x:%u:%s", group->gr_name, group->gr_gid,
                                             account ? account->pw_name : "");
        string_list_add(&spec->group_lines, line);
    }
}
