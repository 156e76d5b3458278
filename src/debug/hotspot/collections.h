/* The contents of arrays, and of the JDK's usual lists, queues, sets and maps. */
#pragma once

#include "debug/hotspot/heap.h"

enum collection_kind { NO_COLLECTION, COLLECTION_LIST, COLLECTION_SET, COLLECTION_MAP };

enum collection_kind collection_kind_of(struct jvm *jvm, uint64_t object);

/* `key` is 0 but in a map. Returns false to stop. */
typedef bool element_visitor(void *context, uint64_t key, const struct object_value *element);

/* In the order in which the collection has them in memory. */
void collection_visit(struct jvm *jvm, uint64_t object, element_visitor *visit, void *context);
