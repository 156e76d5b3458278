/* The items of dicts, of instances' tables of attributes, of sequences and of sets. */
#pragma once

#include "debug/python/reader.h"

struct python_item {
    uint64_t key; /* 0 in a sequence or a set */
    uint64_t value;
    uint64_t slot; /* where the container has the value */
};

/* Returns whether to go on. */
typedef bool python_visitor(void *context, const struct python_item *item);

/* Keys and their values. Instances of one class share their keys, and keep only the values. */
struct python_table {
    uint64_t dict; /* 0 for an instance that has not needed one yet */
    uint64_t keys;
    uint64_t values; /* 0 if they are beside the keys */
};

/* These give an empty table for an object that has none. */
struct python_table python_dict_table(const struct python *py, uint64_t dict);
struct python_table python_attribute_table(const struct python *py, uint64_t object);

/* In the order of insertion. */
void python_table_visit(const struct python *py, const struct python_table *table,
                        python_visitor *visit, void *context);

typedef bool python_key_test(const struct python *py, uint64_t key, const void *wanted);

bool python_table_find(const struct python *py, const struct python_table *table,
                       python_key_test *test, const void *wanted, struct python_item *out);
bool python_table_find_text(const struct python *py, const struct python_table *table,
                            const char *key, struct python_item *out);
/* Whether the dict has a new table, to which it has not yet moved its items. */
bool python_dict_is_resizing(const struct python *py, uint64_t dict);

/* A list, a tuple or a deque. */
bool python_is_sequence(const struct python *py, uint64_t object);
/* Fails past the end. */
bool python_sequence_item(const struct python *py, uint64_t sequence, uint64_t index,
                          struct python_item *out);

bool python_is_set(const struct python *py, uint64_t object);
/* Visits the items of a dict, a sequence or a set. */
void python_visit(const struct python *py, uint64_t container, python_visitor *visit,
                  void *context);
