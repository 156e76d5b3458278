/* Two clients, each with a connection of its own, must get different tickets. */
#include "tickets.h"

#include <pthread.h>
#include <stdio.h>

#define DATABASE "build/tickets.db"

struct client {
    sqlite3 *db;
    int ticket;
};

static void *take_one(void *argument) {
    struct client *client = argument;
    client->ticket = tickets_take(client->db);
    return NULL;
}

int main(void) {
    tickets_create(DATABASE);
    struct client first = {.db = tickets_open(DATABASE)};
    struct client second = {.db = tickets_open(DATABASE)};
    pthread_t other;
    pthread_create(&other, NULL, take_one, &second);
    take_one(&first);
    pthread_join(other, NULL);
    printf("tickets %d and %d\n", first.ticket, second.ticket);
    sqlite3_close(first.db);
    sqlite3_close(second.db);
    return first.ticket == second.ticket;
}
