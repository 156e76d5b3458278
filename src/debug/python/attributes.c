#include "debug/python/attributes.h"

#include <string.h>

enum { MAX_CLASSES = 64 };

/* Of a PyMemberDef, which is part of the stable ABI. */
enum { MEMBER_KIND = 8, MEMBER_OFFSET = 16, KIND_OBJECT = 6, KIND_OBJECT_OR_ERROR = 16 };

static uint64_t class_at(const struct python *py, uint64_t type, uint64_t index) {
    return index < MAX_CLASSES ? python_tuple_item(py, PYTHON_FIELD(py, type, type_mro), index) : 0;
}

static bool find_in_classes(const struct python *py, uint64_t type, const char *name,
                            struct python_attribute *out) {
    for (uint64_t i = 0, class; (class = class_at(py, type, i)); i++) {
        struct python_table table = python_dict_table(py, PYTHON_FIELD(py, class, type_dict));
        out->dict = table.dict;
        if (python_table_find_text(py, &table, name, &out->item))
            return true;
    }
    return false;
}

/* For a descriptor of one of __slots__, or of a built-in type's member that is an object. */
static bool follow_member(const struct python *py, uint64_t object, uint64_t descriptor,
                          struct python_item *out) {
    uint64_t definition = PYTHON_FIELD(py, descriptor, member_definition);
    int32_t kind = python_int32(py, definition, MEMBER_KIND);
    if ((kind != KIND_OBJECT && kind != KIND_OBJECT_OR_ERROR) ||
        !python_is_a(py, descriptor, "member_descriptor"))
        return false;
    out->slot = object + python_word(py, definition, MEMBER_OFFSET);
    out->value = python_word(py, out->slot, 0);
    return true;
}

static bool follow_tuple_field(const struct python *py, uint64_t object, uint64_t descriptor,
                               struct python_item *out) {
    return python_has_flag(py, object, PYTHON_TUPLE) &&
           (python_is_a(py, descriptor, "_collections._tuplegetter") ||
            python_is_a(py, descriptor, "collections._tuplegetter")) &&
           python_sequence_item(py, object, PYTHON_FIELD(py, descriptor, header_size), out);
}

static bool class_has(const struct python *py, uint64_t object, const char *name) {
    struct python_attribute ignored;
    return python_has_flag(py, object, PYTHON_HEAP_TYPE) &&
           find_in_classes(py, PYTHON_FIELD(py, object, object_type), name, &ignored);
}

/* Such a descriptor comes before the instance's own table. */
static bool overrides(const struct python *py, uint64_t descriptor) {
    return python_is_a(py, descriptor, "property") ||
           python_is_a(py, descriptor, "getset_descriptor") ||
           python_is_a(py, descriptor, "member_descriptor") ||
           (class_has(py, descriptor, "__get__") && class_has(py, descriptor, "__set__"));
}

static enum python_lookup look_up(const struct python *py, uint64_t object, const char *name,
                                  struct python_attribute *out) {
    if (python_is_type(py, object) && find_in_classes(py, object, name, out))
        return PYTHON_FOUND;
    struct python_attribute in_class = {0};
    find_in_classes(py, PYTHON_FIELD(py, object, object_type), name, &in_class);
    uint64_t descriptor = in_class.item.value;
    *out = (struct python_attribute){0};
    if (follow_member(py, object, descriptor, &out->item) ||
        follow_tuple_field(py, object, descriptor, &out->item))
        return out->item.value ? PYTHON_FOUND : PYTHON_MISSING;
    if (overrides(py, descriptor))
        return PYTHON_COMPUTED;
    struct python_table table = python_attribute_table(py, object);
    out->dict = table.dict;
    if (python_table_find_text(py, &table, name, &out->item))
        return PYTHON_FOUND;
    *out = in_class;
    return !descriptor                            ? PYTHON_MISSING
           : class_has(py, descriptor, "__get__") ? PYTHON_COMPUTED
                                                  : PYTHON_FOUND;
}

/* In class Wallet, the compiler makes __key into _Wallet__key. */
static enum python_lookup look_up_private(const struct python *py, uint64_t object,
                                          const char *name, struct python_attribute *out) {
    uint64_t type = python_is_type(py, object) ? object : PYTHON_FIELD(py, object, object_type);
    enum python_lookup result = PYTHON_MISSING;
    for (uint64_t i = 0, class; result == PYTHON_MISSING && (class = class_at(py, type, i)); i++) {
        char room[PYTHON_TYPE_NAME_SIZE];
        const char *owner = python_type_name(py, class, room);
        AUTO_FREE char *mangled = memory_format("_%s%s", owner + strspn(owner, "_"), name);
        result = look_up(py, object, mangled, out);
    }
    return result;
}

enum python_lookup python_lookup(const struct python *py, uint64_t object, const char *name,
                                 struct python_attribute *out) {
    enum python_lookup result = look_up(py, object, name, out);
    return result == PYTHON_MISSING && strncmp(name, "__", 2) == 0
               ? look_up_private(py, object, name, out)
               : result;
}

uint64_t python_attribute(const struct python *py, uint64_t object, const char *name) {
    struct python_attribute found;
    return look_up(py, object, name, &found) == PYTHON_FOUND ? found.item.value : 0;
}

struct slot_walk {
    const struct python *py;
    uint64_t object;
    python_visitor *visit;
    void *context;
    bool more;
};

static bool visit_slot(void *context, const struct python_item *in_class) {
    struct slot_walk *walk = context;
    struct python_item item = {.key = in_class->key};
    if (follow_member(walk->py, walk->object, in_class->value, &item) && item.value)
        walk->more = walk->visit(walk->context, &item);
    return walk->more;
}

void python_visit_attributes(const struct python *py, uint64_t object, python_visitor *visit,
                             void *context) {
    struct slot_walk walk = {py, object, visit, context, true};
    uint64_t type = PYTHON_FIELD(py, object, object_type);
    for (uint64_t i = 0, class; walk.more && (class = class_at(py, type, i)); i++)
        if (PYTHON_FIELD(py, class, type_flags) & PYTHON_HEAP_TYPE)
            python_visit(py, PYTHON_FIELD(py, class, type_dict), visit_slot, &walk);
    struct python_table table = python_attribute_table(py, object);
    if (walk.more)
        python_table_visit(py, &table, visit, context);
}

uint64_t python_module_global(const struct python *py, uint64_t thread, const char *module,
                              const char *name) {
    uint64_t interpreter = PYTHON_FIELD(py, thread, thread_interpreter);
    struct python_table modules =
        python_dict_table(py, PYTHON_FIELD(py, interpreter, interpreter_modules));
    struct python_item found;
    return python_table_find_text(py, &modules, module, &found)
               ? python_attribute(py, found.value, name)
               : 0;
}
