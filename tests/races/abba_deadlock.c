/* Lock order inversion: a transfer locks the payer and then the payee, so two
 * transfers in opposite directions can each hold the lock the other needs.
 * -DFIXED always locks the account with the lower number first. */
#include <pthread.h>
#include <stdio.h>

enum { PAYMENTS = 3, OPENING = 100 };

struct account {
    int number;
    int balance;
    pthread_mutex_t lock;
};

struct order {
    struct account *from, *to;
    int amount;
};

static struct account current = {1, OPENING, PTHREAD_MUTEX_INITIALIZER};
static struct account savings = {2, OPENING, PTHREAD_MUTEX_INITIALIZER};

static void transfer(struct account *from, struct account *to, int amount) {
    struct account *first = from, *second = to;
#ifdef FIXED
    if (first->number > second->number) {
        first = to;
        second = from;
    }
#endif
    pthread_mutex_lock(&first->lock);  /* window */
    pthread_mutex_lock(&second->lock); /* window */
    from->balance -= amount;
    to->balance += amount;
    pthread_mutex_unlock(&second->lock);
    pthread_mutex_unlock(&first->lock); /* window */
}

static void *pay(void *arg) {
    const struct order *order = arg;
    for (int i = 0; i < PAYMENTS; i++)
        transfer(order->from, order->to, order->amount);
    return NULL;
}

int main(void) {
    struct order orders[2] = {{&current, &savings, 7}, {&savings, &current, 2}};
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        if (pthread_create(&threads[i], NULL, pay, &orders[i]) != 0)
            return 2;
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    if (current.balance != OPENING - 5 * PAYMENTS || savings.balance != OPENING + 5 * PAYMENTS) {
        fprintf(stderr, "balances are %d and %d\n", current.balance, savings.balance);
        return 1;
    }
    return 0;
}
