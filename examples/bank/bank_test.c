/* Tellers move money around, and none of it may be lost. */
#include "bank.h"

#include <pthread.h>
#include <rewind.h>
#include <stdint.h>

enum { TELLERS = 2, TRANSFERS = 4, AMOUNT = 10 };

static void *teller(void *number) {
    for (int i = 0; i < TRANSFERS; i++) {
        int from = (i + (int)(intptr_t)number) % ACCOUNTS;
        bool moved = bank_transfer(from, (from + 1) % ACCOUNTS, AMOUNT);
        REWIND_ALWAYS(moved, "a small transfer is covered");
    }
    return NULL;
}

int main(void) {
    pthread_t tellers[TELLERS];
    bank_open();
    for (intptr_t i = 0; i < TELLERS; i++)
        if (pthread_create(&tellers[i], NULL, teller, (void *)i) != 0)
            return 2;
    for (int i = 0; i < TELLERS; i++)
        pthread_join(tellers[i], NULL);
    bool balanced = bank_total() == (long)ACCOUNTS * OPENING_BALANCE;
    REWIND_ALWAYS(balanced, "the books balance");
    return !balanced;
}
