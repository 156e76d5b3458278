/* Directory order: configuration fragments are applied as the directory lists
 * them, so the defaults undo the overrides whenever they happen to come last.
 * -DFIXED sorts the names first. */
#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef FIXED
#define ORDER alphasort
#else
#define ORDER NULL
#endif

static const struct {
    const char *name;
    int timeout;
} fragments[] = {
    {"10-auth.conf", 30},    {"20-cache.conf", 30}, {"30-index.conf", 30}, {"40-mail.conf", 30},
    {"00-defaults.conf", 5}, {"50-proxy.conf", 30}, {"60-queue.conf", 30}, {"70-store.conf", 30},
};
enum { FRAGMENTS = sizeof fragments / sizeof fragments[0] };

static int is_fragment(const struct dirent *entry) {
    return strstr(entry->d_name, ".conf") != NULL;
}

static int load_timeout(void) {
    struct dirent **entries;
    int timeout = -1;
    int count = scandir(".", &entries, is_fragment, ORDER); /* window */
    if (count < 0)
        exit(2);
    for (int i = 0; i < count; i++) {
        FILE *file = fopen(entries[i]->d_name, "r");
        // NOLINTNEXTLINE(cert-err34-c): it wrote the files itself
        if (!file || fscanf(file, "timeout = %d", &timeout) != 1)
            exit(2);
        fclose(file);
        free(entries[i]);
    }
    free(entries);
    return timeout;
}

int main(void) {
    const char *tmp = getenv("TMPDIR");
    char dir[PATH_MAX];
    snprintf(dir, sizeof dir, "%s/conf.d.XXXXXX", tmp ? tmp : "/tmp");
    if (!mkdtemp(dir) || chdir(dir) != 0)
        return 2;
    for (int i = 0; i < FRAGMENTS; i++) {
        FILE *file = fopen(fragments[i].name, "w");
        if (!file)
            return 2;
        fprintf(file, "timeout = %d\n", fragments[i].timeout);
        if (fclose(file) != 0)
            return 2;
    }

    int timeout = load_timeout();

    for (int i = 0; i < FRAGMENTS; i++)
        unlink(fragments[i].name);
    rmdir(dir);
    if (timeout != 30) {
        fprintf(stderr, "timeout is %d, expected 30\n", timeout);
        return 1;
    }
    return 0;
}
