#include "debug/python/values.h"

#include "base/text.h"
#include "debug/python/attributes.h"
#include "debug/python/locals.h"
#include "debug/python/mixed_stack.h"
#include "debug/python/repr.h"
#include "debug/python/runtime.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_KEY_DEPTH = 4, MAX_KEY_ITEMS = 16, MAX_KEY_SIZE = 1 << 16 };

/* A value's `kind`. Its `owner` is then the dict or the list, and its `key` that object or index.
 */
enum holder { HELD_IN_PLACE, HELD_BY_DICT, HELD_BY_LIST };

static struct object_value value_of(const struct python_item *item, uint64_t dict) {
    return (struct object_value){.slot = item->slot,
                                 .size = PYTHON_WORD,
                                 .bits = item->value,
                                 .kind = dict ? HELD_BY_DICT : HELD_IN_PLACE,
                                 .owner = dict,
                                 .key = item->key};
}

static bool find(const struct frame *frame, const char *name, struct object_value *out) {
    const struct python *py = python_of(frame->state->process);
    struct python_frame call = python_frame_of(frame);
    uint64_t scopes[] = {python_namespace(py, &call), PYTHON_FIELD(py, call.address, frame_globals),
                         PYTHON_FIELD(py, call.address, frame_builtins)};
    AUTO_BUFFER struct buffer list = {0};
    python_locals(py, &call, &list);
    const struct python_local *locals = (const struct python_local *)list.data;
    for (size_t i = 0; i < BUFFER_COUNT(&list, *locals); i++)
        if ((locals[i].item.value || !scopes[0]) && python_text_is(py, locals[i].item.key, name)) {
            *out = value_of(&locals[i].item, 0);
            return true;
        }
    for (size_t i = 0; i < ARRAY_LENGTH(scopes); i++) {
        struct python_table table = python_dict_table(py, scopes[i]);
        struct python_item item;
        if (python_table_find_text(py, &table, name, &item)) {
            *out = value_of(&item, table.dict);
            return true;
        }
    }
    return false;
}

static void append_type(const struct python *py, uint64_t type, struct buffer *out) {
    char room[PYTHON_TYPE_NAME_SIZE];
    const char *name = python_type_name(py, type, room);
    buffer_extend(out, 0);
    text_escape(out, name, strlen(name));
}

static bool member(struct process *process, const struct object_value *value, const char *name,
                   struct object_value *out, struct error *err) {
    const struct python *py = python_of(process);
    uint64_t object = python_untag(value->bits);
    struct python_attribute found;
    enum python_lookup result = python_lookup(py, object, name, &found);
    if (result == PYTHON_FOUND) {
        *out = value_of(&found.item, found.dict);
        return true;
    }
    AUTO_BUFFER struct buffer type = {0};
    append_type(py, python_is_type(py, object) ? object : PYTHON_FIELD(py, object, object_type),
                &type);
    if (result == PYTHON_MISSING)
        return error_set(err, "%s has no attribute '%s'", (const char *)type.data, name);
    error_set(err, "%s.%s is computed, and Rewind runs no code", (const char *)type.data, name);
    return error_hint(err, "name the attribute in which the value is kept");
}

static bool have_same_contents(const struct python *py, uint64_t a, uint64_t b) {
    AUTO_BUFFER struct buffer first = {0};
    AUTO_BUFFER struct buffer second = {0};
    bool read = python_has_flag(py, a, PYTHON_BYTES)
                    ? python_bytes(py, a, MAX_KEY_SIZE, &first) &&
                          python_bytes(py, b, MAX_KEY_SIZE, &second)
                    : PYTHON_FIELD(py, a, str_length) <= MAX_KEY_SIZE &&
                          python_characters(py, a, MAX_KEY_SIZE, &first) &&
                          python_characters(py, b, MAX_KEY_SIZE, &second);
    return read && first.size == second.size &&
           (!first.size || memcmp(first.data, second.data, first.size) == 0);
}

static bool are_same_int(const struct python *py, uint64_t a, uint64_t b) {
    struct python_int first;
    struct python_int second;
    bool same = python_int_open(py, a, &first) && python_int_open(py, b, &second) &&
                first.negative == second.negative && first.digit_count == second.digit_count &&
                first.digit_count <= MAX_KEY_SIZE;
    for (int64_t at = 0; same && (uint64_t)at < first.digit_count * sizeof(uint32_t);
         at += sizeof(uint32_t))
        same = python_int32(py, first.digits, at) == python_int32(py, second.digits, at);
    return same;
}

/* A class's own __eq__ cannot be run, so its instances are equal only to themselves. */
static bool are_equal(const struct python *py, uint64_t a, uint64_t b, int depth) {
    if (a == b)
        return true;
    if (python_has_flag(py, a, PYTHON_INT))
        return are_same_int(py, a, b);
    if (python_is_a(py, b, "float"))
        return python_is_a(py, a, "float") &&
               PYTHON_FIELD(py, a, float_value) == PYTHON_FIELD(py, b, float_value);
    uint64_t length = python_length(py, a);
    if (length != python_length(py, b))
        return false;
    if (!python_has_flag(py, a, PYTHON_TUPLE))
        return have_same_contents(py, a, b);
    bool same =
        python_has_flag(py, b, PYTHON_TUPLE) && depth < MAX_KEY_DEPTH && length <= MAX_KEY_ITEMS;
    for (uint64_t i = 0; same && i < length; i++)
        same = are_equal(py, python_tuple_item(py, a, i), python_tuple_item(py, b, i), depth + 1);
    return same;
}

static bool matches(const struct python *py, uint64_t key, const void *wanted) {
    const struct subscript *subscript = wanted;
    int64_t number = 0;
    if (subscript->kind == SUBSCRIPT_TEXT)
        return python_text_is(py, key, subscript->text);
    if (subscript->kind == SUBSCRIPT_NUMBER)
        return python_int_value(py, key, &number) && number == subscript->number;
    return are_equal(py, key, python_untag(subscript->value.bits), 0);
}

static bool find_by_key(const struct python *py, uint64_t dict, const struct subscript *subscript,
                        const char *type, struct object_value *out, struct error *err) {
    struct python_table table = python_dict_table(py, dict);
    struct python_item item;
    if (python_table_find(py, &table, matches, subscript, &item)) {
        *out = value_of(&item, dict);
        return true;
    }
    if (python_dict_is_resizing(py, dict))
        return error_set(err, "the %s is being resized at this instruction", type);
    AUTO_BUFFER struct buffer key = {0};
    if (subscript->kind == SUBSCRIPT_TEXT)
        text_quote(&key, subscript->text, strlen(subscript->text));
    else if (subscript->kind == SUBSCRIPT_NUMBER)
        buffer_format(&key, "%" PRId64, subscript->number);
    else
        python_repr(py, python_untag(subscript->value.bits), &key);
    return error_set(err, "the %s has no key %s", type, (const char *)key.data);
}

static bool find_by_index(const struct python *py, uint64_t sequence,
                          const struct subscript *subscript, const char *type,
                          struct object_value *out, struct error *err) {
    int64_t number = subscript->number;
    if (subscript->kind != SUBSCRIPT_NUMBER &&
        (subscript->kind == SUBSCRIPT_TEXT ||
         !python_int_value(py, python_untag(subscript->value.bits), &number)))
        return error_set(err, "the index of a %s must be an integer", type);
    uint64_t length = python_length(py, sequence);
    uint64_t index = (uint64_t)number + (number < 0 ? length : 0);
    struct python_item item;
    if (!python_sequence_item(py, sequence, index, &item))
        return error_set(err, "the %s has no index %" PRId64 ", as its length is %" PRIu64, type,
                         number, length);
    *out = value_of(&item, 0);
    if (python_has_flag(py, sequence, PYTHON_LIST)) {
        out->kind = HELD_BY_LIST;
        out->owner = sequence;
        out->key = index;
    }
    return true;
}

static bool element(struct process *process, const struct object_value *value,
                    const struct subscript *subscript, struct object_value *out,
                    struct error *err) {
    const struct python *py = python_of(process);
    uint64_t object = python_untag(value->bits);
    AUTO_BUFFER struct buffer type = {0};
    append_type(py, PYTHON_FIELD(py, object, object_type), &type);
    const char *name = (const char *)type.data;
    if (python_has_flag(py, object, PYTHON_DICT))
        return find_by_key(py, object, subscript, name, out, err);
    if (python_is_sequence(py, object))
        return find_by_index(py, object, subscript, name, out, err);
    return error_set(err, "%s is no dict, list, tuple or deque", name);
}

static bool is_null(struct process *process, const struct object_value *value) {
    uint64_t object = python_untag(value->bits);
    return !object || python_is_a(python_of(process), object, "NoneType");
}

static void describe(struct process *process, const struct object_value *value, struct buffer *type,
                     struct buffer *text) {
    const struct python *py = python_of(process);
    uint64_t object = python_untag(value->bits);
    append_type(py, PYTHON_FIELD(py, object, object_type), type);
    python_repr(py, object, text);
}

static bool is_same_object(const struct python *py UNUSED, uint64_t key, const void *wanted) {
    return key == *(const uint64_t *)wanted;
}

static bool find_again(const struct python *py, const struct object_value *value,
                       struct python_item *out) {
    struct python_table table = python_dict_table(py, value->owner);
    if (value->kind == HELD_BY_DICT)
        return python_table_find(py, &table, is_same_object, &value->key, out);
    return python_has_flag(py, value->owner, PYTHON_LIST) &&
           python_sequence_item(py, value->owner, value->key, out);
}

/* A write only relocates if the container already has this value for the key, in another place.
 * Some versions give a dict its new table before they fill it. The old place is then known just
 * before that happens, so the search goes to the write of the dict's pointer, and asks again. */
static enum write_effect classify_write(const struct stack *writer, struct object_value *value) {
    const struct python *py = python_of(writer->process);
    struct python_item item;
    if (value->kind == HELD_IN_PLACE || !python_is_alive(py, value->owner))
        return WRITE_ASSIGNS;
    uint64_t slot = value->slot;
    if (find_again(py, value, &item))
        slot = item.value == value->bits ? item.slot : slot;
    else if (value->kind == HELD_BY_DICT && python_has_flag(py, value->owner, PYTHON_DICT) &&
             python_dict_is_resizing(py, value->owner))
        slot = value->owner + (uint64_t)py->layout.dict_keys;
    if (slot == value->slot)
        return WRITE_ASSIGNS;
    value->slot = slot;
    return WRITE_RELOCATES;
}

const struct object_model python_objects = {
    .find = find,
    .member = member,
    .element = element,
    .is_null = is_null,
    .describe = describe,
    .classify_write = classify_write,
};

struct collector {
    struct variables *out;
    struct process *process;
};

/* The compiler has names that start with a dot, and pytest's assertions with an at sign. */
static bool add_variable(const struct collector *collector, const struct python_item *item,
                         bool argument) {
    AUTO_FREE char *name = python_text(python_of(collector->process), item->key);
    struct object_value value = value_of(item, 0);
    return !name || !item->value || *name == '.' || *name == '@' || strncmp(name, "__", 2) == 0 ||
           variables_add_object(collector->out, collector->process, name, argument, &value);
}

/* A module's imports and definitions would bury its variables. */
static bool add_from_namespace(void *context, const struct python_item *item) {
    const struct collector *collector = context;
    const struct python *py = python_of(collector->process);
    return python_is_type(py, item->value) || python_is_a(py, item->value, "module") ||
           python_is_a(py, item->value, "function") ||
           python_is_a(py, item->value, "builtin_function_or_method") ||
           add_variable(collector, item, false);
}

void python_variables(struct variables *out, const struct frame *frame) {
    struct collector collector = {out, frame->state->process};
    const struct python *py = python_of(collector.process);
    struct python_frame call = python_frame_of(frame);
    AUTO_BUFFER struct buffer list = {0};
    python_locals(py, &call, &list);
    const struct python_local *locals = (const struct python_local *)list.data;
    for (size_t i = 0; i < BUFFER_COUNT(&list, *locals); i++)
        if (!add_variable(&collector, &locals[i].item, locals[i].argument))
            return;
    python_visit(py, python_namespace(py, &call), add_from_namespace, &collector);
}
