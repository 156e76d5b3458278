/* Dropping a reference decrements the count and then reads it again, so two threads can both see
 * zero and free the object twice. -DFIXED uses the value that the decrement returns. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { OWNERS = 3, OBJECTS = 8 };

struct object {
    char *name;
    atomic_int references;
};

static struct object objects[OBJECTS];

static void drop(struct object *object) {
#ifdef FIXED
    if (--object->references == 0)
#else
    object->references--;        /* window */
    if (object->references == 0) /* window */
#endif
        free(object->name);
}

static void *own(void *nothing) {
    for (int i = 0; i < OBJECTS; i++)
        drop(&objects[i]);
    return nothing;
}

int main(void) {
    pthread_t threads[OWNERS];
    for (int i = 0; i < OBJECTS; i++)
        objects[i] = (struct object){malloc(4000), OWNERS};
    for (int i = 0; i < OWNERS; i++)
        if (pthread_create(&threads[i], NULL, own, NULL) != 0)
            return 2;
    for (int i = 0; i < OWNERS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
