/* Numbered tickets, from a counter in SQLite that any number of connections share. */
#pragma once

#include <sqlite3.h>

void tickets_create(const char *path);
sqlite3 *tickets_open(const char *path);
int tickets_take(sqlite3 *db);
