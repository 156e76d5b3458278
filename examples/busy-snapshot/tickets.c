#include "tickets.h"

#include <err.h>
#include <stdlib.h>
#include <unistd.h>

enum { RETRY_MICROSECONDS = 10000 };

static int keep_number(void *out, int count, char **values, char **names) {
    (void)count, (void)names;
    if (out)
        *(int *)out = (int)strtol(values[0], NULL, 10);
    return 0;
}

/* A busy database is one that another connection is writing, so wait for that to end. */
static void execute(sqlite3 *db, const char *sql, int *number) {
    int status = 0;
    while ((status = sqlite3_exec(db, sql, keep_number, number, NULL)) == SQLITE_BUSY)
        usleep(RETRY_MICROSECONDS);
    if (status != SQLITE_OK)
        errx(1, "%s: %s", sql, sqlite3_errmsg(db));
}

sqlite3 *tickets_open(const char *path) {
    sqlite3 *db = NULL;
    if (sqlite3_open(path, &db) != SQLITE_OK)
        errx(1, "%s: %s", path, sqlite3_errmsg(db));
    execute(db, "PRAGMA journal_mode = WAL", NULL);
    execute(db, "PRAGMA synchronous = OFF", NULL);
    return db;
}

void tickets_create(const char *path) {
    sqlite3 *db = tickets_open(path);
    execute(db, "DROP TABLE IF EXISTS counter", NULL);
    execute(db, "CREATE TABLE counter AS SELECT 1 AS next", NULL);
    sqlite3_close(db);
}

int tickets_take(sqlite3 *db) {
    int ticket = 0;
    execute(db, "BEGIN", NULL);
    execute(db, "SELECT next FROM counter", &ticket);
    execute(db, "UPDATE counter SET next = next + 1", NULL);
    execute(db, "COMMIT", NULL);
    return ticket;
}
