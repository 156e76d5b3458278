#include "bank.h"

#include <pthread.h>

static struct account {
    pthread_mutex_t lock;
    long balance;
} accounts[ACCOUNTS];

void bank_open(void) {
    for (int i = 0; i < ACCOUNTS; i++) {
        pthread_mutex_init(&accounts[i].lock, NULL);
        accounts[i].balance = OPENING_BALANCE;
    }
}

static long balance_of(struct account *account) {
    pthread_mutex_lock(&account->lock);
    long balance = account->balance;
    pthread_mutex_unlock(&account->lock);
    return balance;
}

static bool withdraw(struct account *account, long amount) {
    pthread_mutex_lock(&account->lock);
    bool enough = account->balance >= amount;
    if (enough)
        account->balance -= amount;
    pthread_mutex_unlock(&account->lock);
    return enough;
}

static void deposit(struct account *account, long amount) {
    long balance = balance_of(account);
    pthread_mutex_lock(&account->lock);
    account->balance = balance + amount;
    pthread_mutex_unlock(&account->lock);
}

bool bank_transfer(int from, int to, long amount) {
    if (!withdraw(&accounts[from], amount))
        return false;
    deposit(&accounts[to], amount);
    return true;
}

long bank_total(void) {
    long total = 0;
    for (int i = 0; i < ACCOUNTS; i++)
        total += balance_of(&accounts[i]);
    return total;
}
