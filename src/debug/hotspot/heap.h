/* Java objects: their classes, fields, elements and text. An object is its address, or 0 for null.
 * Reading from null, or from what is no object, gives nothing. */
#pragma once

#include "debug/hotspot/classes.h"

/* The `kind` of a value is the letter of its descriptor, or one of these. Its `owner` is the object
 * that the slot is in, or 0, and its `key` is the address of that object's class. */
enum {
    KIND_REFERENCE = 'L',
    KIND_COMPRESSED = 'N', /* a reference in 32 bits */
    KIND_CLASS = 'K',      /* a class's name in an expression; `bits` is its address */
};

/* These give NULL if there is none. */
const struct java_class *heap_class_of(struct jvm *jvm, uint64_t object);
/* The class that a java.lang.Class stands for. */
const struct java_class *heap_mirrored_class(struct jvm *jvm, uint64_t mirror);

/* Where a collector has put the object, if its header says so; or 0. */
uint64_t heap_forwardee(const struct jvm *jvm, uint64_t object);

/* What is at `slot` now. */
struct object_value java_value_at(struct jvm *jvm, uint64_t slot, char kind, uint64_t owner);
bool java_value_is_reference(const struct object_value *value);
/* 0 unless it is a reference. */
uint64_t java_value_object(const struct jvm *jvm, const struct object_value *value);
/* Of a boolean, a character or an integer. */
int64_t java_value_integer(const struct object_value *value);

/* `object` is ignored if the field is static. */
struct object_value heap_field_value(struct jvm *jvm, uint64_t object,
                                     const struct java_field *field);
bool heap_field(struct jvm *jvm, uint64_t object, const char *name, struct object_value *out);
/* These follow fields whose names have dots between them, and give 0 if one is missing. */
uint64_t heap_object(struct jvm *jvm, uint64_t object, const char *path);
int64_t heap_integer(struct jvm *jvm, uint64_t object, const char *path);

uint32_t heap_length(struct jvm *jvm, uint64_t array);
bool heap_element(struct jvm *jvm, uint64_t array, uint64_t index, struct object_value *out);
uint64_t heap_object_element(struct jvm *jvm, uint64_t array, uint64_t index);

/* Whether it is a String, a StringBuilder or a StringBuffer. */
bool heap_is_text(struct jvm *jvm, uint64_t object);
/* Appends at most `limit` of its characters as UTF-8, and returns how many it has. */
uint64_t heap_text(struct jvm *jvm, uint64_t object, uint64_t limit, struct buffer *out);
/* The value in an Integer, a Boolean and so on. */
bool heap_unbox(struct jvm *jvm, uint64_t object, struct object_value *out);
/* Returns false unless it is an enum's constant. */
bool heap_constant_name(struct jvm *jvm, uint64_t object, struct buffer *out);
