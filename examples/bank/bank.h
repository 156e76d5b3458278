/* Accounts that any number of tellers may use at once. */
#pragma once

#include <stdbool.h>

enum { ACCOUNTS = 4, OPENING_BALANCE = 1000 };

void bank_open(void);
/* Returns false, and moves nothing, if there is too little in the account. */
bool bank_transfer(int from, int to, long amount);
long bank_total(void);
