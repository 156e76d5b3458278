#include "debug/python/containers.h"

enum { MAX_ITEMS = 1 << 22 };

/* No header has these. They are of a dict's keys up to 3.10, and of a deque's blocks. */
enum { OLD_KEYS_SIZE = 8, OLD_KEYS_COUNT = 32, OLD_KEYS_INDICES = 40 };
enum { BLOCK_LENGTH = 64, BLOCK_ITEMS = 8, BLOCK_NEXT = BLOCK_ITEMS + BLOCK_LENGTH * PYTHON_WORD };
/* These count from a deque's length. */
enum { DEQUE_FIRST_BLOCK = 8, DEQUE_FIRST_INDEX = 24 };

enum { KEYS_GENERAL = 0, KEYS_SHARED = 2 };

struct python_table python_dict_table(const struct python *py, uint64_t dict) {
    if (!python_has_flag(py, dict, PYTHON_DICT))
        return (struct python_table){0};
    uint64_t keys = PYTHON_FIELD(py, dict, dict_keys);
    bool may_share = py->minor < 11 || python_byte(py, keys, py->layout.keys_kind) == KEYS_SHARED;
    return (struct python_table){dict, keys, may_share ? PYTHON_FIELD(py, dict, dict_values) : 0};
}

/* Where an instance keeps its values until something asks for its __dict__. */
static uint64_t find_bare_values(const struct python *py, uint64_t object, uint64_t type) {
    enum { IS_VALID = 3 };
    if (py->minor == 11)
        return PYTHON_FIELD(py, object, managed_values);
    if (py->minor == 12) {
        uint64_t tagged = PYTHON_FIELD(py, object, managed_dict);
        return tagged & 1 ? tagged + 1 : 0;
    }
    uint64_t values = object + PYTHON_FIELD(py, type, type_basic_size);
    return python_has_flag(py, object, PYTHON_INLINE_VALUES) && python_byte(py, values, IS_VALID)
               ? values
               : 0;
}

/* A negative offset counts from the end of an object whose size varies. */
static int64_t find_dict_offset(const struct python *py, uint64_t object, uint64_t type) {
    int32_t offset = python_int32(py, type, py->layout.type_dict_offset);
    if (offset >= 0)
        return offset ? offset : PYTHON_NO_OFFSET;
    struct python_int number;
    uint64_t length =
        python_int_open(py, object, &number) ? number.digit_count : python_length(py, object);
    uint64_t size =
        PYTHON_FIELD(py, type, type_basic_size) + length * PYTHON_FIELD(py, type, type_item_size);
    return (int64_t)(size + -size % PYTHON_WORD + (uint64_t)offset);
}

struct python_table python_attribute_table(const struct python *py, uint64_t object) {
    uint64_t type = PYTHON_FIELD(py, object, object_type);
    if (py->minor < 11 || !python_has_flag(py, object, PYTHON_MANAGED_DICT))
        return python_dict_table(py, python_word(py, object, find_dict_offset(py, object, type)));
    uint64_t dict = PYTHON_FIELD(py, object, managed_dict);
    if (dict && !(dict & 1))
        return python_dict_table(py, dict);
    uint64_t values = find_bare_values(py, object, type);
    return (struct python_table){0, values ? PYTHON_FIELD(py, type, type_shared_keys) : 0, values};
}

/* Each is a key and a value, perhaps after a hash. Deleted ones stay, with no value. */
struct entries {
    uint64_t first_key, size, count;
};

static struct entries find_entries(const struct python *py, uint64_t keys) {
    const struct python_layout *layout = &py->layout;
    bool is_old = py->minor < 11;
    uint64_t index_size = 1ULL << python_byte(py, keys, layout->keys_index_bits) % 64;
    if (is_old) {
        uint64_t size = python_word(py, keys, OLD_KEYS_SIZE);
        index_size = size * (size <= UINT8_MAX ? 1 : size <= UINT16_MAX ? 2 : 4);
    }
    uint64_t indices = keys + (uint64_t)(is_old ? OLD_KEYS_INDICES : layout->keys_indices);
    uint64_t count = python_word(py, keys, is_old ? OLD_KEYS_COUNT : layout->keys_count);
    uint64_t hash = python_byte(py, keys, layout->keys_kind) == KEYS_GENERAL ? PYTHON_WORD : 0;
    bool is_sound = !(index_size & (index_size - 1)) && count < index_size;
    return (struct entries){indices + index_size + hash, hash + 2 * PYTHON_WORD,
                            is_sound ? count : 0};
}

/* Since 3.11, values that are apart from their keys have a byte for each that is set, in the order
 * of insertion. Those are below the values at first, and since 3.13 above them. */
static size_t read_order(const struct python *py, uint64_t values, uint8_t order[UINT8_MAX]) {
    bool above = py->minor >= 13;
    size_t count = python_byte(py, above ? values + 1 : values - 2, 0);
    uint64_t end = values + (uint64_t)py->layout.values_items +
                   python_byte(py, values, 0) * 1ULL * PYTHON_WORD;
    for (size_t i = 0; i < count; i++)
        order[i] = python_byte(py, above ? end + i : values - 3 - i, 0);
    return count;
}

void python_table_visit(const struct python *py, const struct python_table *table,
                        python_visitor *visit, void *context) {
    struct entries entries = find_entries(py, table->keys);
    uint8_t order[UINT8_MAX] = {0};
    bool ordered = table->values && py->minor >= 11;
    uint64_t count = ordered ? read_order(py, table->values, order) : entries.count;
    uint64_t values = table->values + (ordered ? (uint64_t)py->layout.values_items : 0);
    for (uint64_t i = 0; i < count && i < MAX_ITEMS; i++) {
        uint64_t index = ordered ? order[i] : i;
        uint64_t entry = entries.first_key + index * entries.size;
        struct python_item item = {.slot =
                                       values ? values + index * PYTHON_WORD : entry + PYTHON_WORD};
        if (index >= entries.count || !python_read(py, entry, 0, &item.key, sizeof item.key))
            return;
        item.value = python_word(py, item.slot, 0);
        if (item.key && item.value && !visit(context, &item))
            return;
    }
}

struct key_search {
    const struct python *py;
    python_key_test *test;
    const void *wanted;
    struct python_item found;
};

static bool try_key(void *context, const struct python_item *item) {
    struct key_search *search = context;
    if (search->test(search->py, item->key, search->wanted))
        search->found = *item;
    return !search->found.key;
}

bool python_table_find(const struct python *py, const struct python_table *table,
                       python_key_test *test, const void *wanted, struct python_item *out) {
    struct key_search search = {py, test, wanted, {0}};
    python_table_visit(py, table, try_key, &search);
    *out = search.found;
    return out->key;
}

static bool is_text(const struct python *py, uint64_t key, const void *text) {
    return python_text_is(py, key, text);
}

bool python_table_find_text(const struct python *py, const struct python_table *table,
                            const char *key, struct python_item *out) {
    return python_table_find(py, table, is_text, key, out);
}

bool python_dict_is_resizing(const struct python *py, uint64_t dict) {
    return find_entries(py, PYTHON_FIELD(py, dict, dict_keys)).count == 0 &&
           PYTHON_FIELD(py, dict, dict_used) > 0;
}

bool python_is_sequence(const struct python *py, uint64_t object) {
    return python_has_flag(py, object, PYTHON_LIST | PYTHON_TUPLE) ||
           python_is_a(py, object, "collections.deque");
}

static uint64_t find_in_deque(const struct python *py, uint64_t deque, uint64_t index) {
    uint64_t length_at = deque + (uint64_t)py->layout.object_length;
    uint64_t block = python_word(py, length_at, DEQUE_FIRST_BLOCK);
    index += python_word(py, length_at, DEQUE_FIRST_INDEX);
    if (index > MAX_ITEMS)
        return 0;
    for (; index >= BLOCK_LENGTH; index -= BLOCK_LENGTH)
        block = python_word(py, block, BLOCK_NEXT);
    return block ? block + BLOCK_ITEMS + index * PYTHON_WORD : 0;
}

bool python_sequence_item(const struct python *py, uint64_t sequence, uint64_t index,
                          struct python_item *out) {
    *out = (struct python_item){0};
    if (index >= python_length(py, sequence))
        return false;
    if (python_has_flag(py, sequence, PYTHON_LIST))
        out->slot = PYTHON_FIELD(py, sequence, list_items) + index * PYTHON_WORD;
    else if (python_has_flag(py, sequence, PYTHON_TUPLE))
        out->slot = sequence + (uint64_t)py->layout.tuple_items + index * PYTHON_WORD;
    else
        out->slot = find_in_deque(py, sequence, index);
    return python_read(py, out->slot, 0, &out->value, sizeof out->value);
}

bool python_is_set(const struct python *py, uint64_t object) {
    return python_is_a(py, object, "set") || python_is_a(py, object, "frozenset");
}

static void visit_set(const struct python *py, uint64_t set, python_visitor *visit, void *context) {
    struct {
        uint64_t key;
        int64_t hash; /* -1 once the key has been removed */
    } entry;
    uint64_t table = PYTHON_FIELD(py, set, set_table);
    uint64_t last = PYTHON_FIELD(py, set, set_mask);
    for (uint64_t i = 0; i <= last && i < MAX_ITEMS; i++) {
        uint64_t slot = table + i * sizeof entry;
        if (!python_read(py, slot, 0, &entry, sizeof entry) ||
            (entry.key && entry.hash != -1 &&
             !visit(context, &(struct python_item){0, entry.key, slot})))
            return;
    }
}

void python_visit(const struct python *py, uint64_t container, python_visitor *visit,
                  void *context) {
    struct python_table table = python_dict_table(py, container);
    struct python_item item;
    if (table.dict)
        python_table_visit(py, &table, visit, context);
    else if (python_is_set(py, container))
        visit_set(py, container, visit, context);
    else if (python_is_sequence(py, container))
        for (uint64_t i = 0; i < MAX_ITEMS; i++)
            if (!python_sequence_item(py, container, i, &item) || !visit(context, &item))
                return;
}
