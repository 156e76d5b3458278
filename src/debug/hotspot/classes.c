#include "debug/hotspot/classes.h"

#include <string.h>

enum { MAX_FIELDS = 1 << 16, MAX_CLASSES = 1 << 20, MAX_INTERFACES = 256 };

const char *kind_name(char kind) {
    static const char kinds[] = "ZCFDBSIJ";
    static const char *const names[] = {"boolean", "char",  "float", "double",
                                        "byte",    "short", "int",   "long"};
    const char *found = kind ? strchr(kinds, kind) : NULL;
    return found ? names[found - kinds] : NULL;
}

uint64_t pool_entry(const struct jvm *jvm, uint64_t pool, uint64_t index) {
    return index && index < jvm_member(jvm, pool, VM_POOL_LENGTH)
               ? jvm_word(jvm, pool + jvm_constant(jvm, VM_POOL_SIZE) + index * JVM_WORD)
               : 0;
}

const char *pool_text(struct jvm *jvm, uint64_t pool, uint64_t index) {
    return jvm_symbol(jvm, pool_entry(jvm, pool, index));
}

/* The names of injected fields are in the JVM's own table. */
static const char *field_text(struct jvm *jvm, const struct java_field *field, uint64_t index) {
    uint64_t table = jvm->module->bias + jvm_constant(jvm, VM_SYMBOLS);
    return field->injected ? jvm_symbol(jvm, jvm_word(jvm, table + index * JVM_WORD))
                           : pool_text(jvm, field->holder->pool, index);
}

static bool add_field(struct jvm *jvm, struct java_field field, uint64_t name, uint64_t descriptor,
                      struct buffer *out) {
    field.name = field_text(jvm, &field, name);
    field.kind = *field_text(jvm, &field, descriptor);
    field.kind = kind_name(field.kind) ? field.kind : 'L';
    if (*field.name)
        buffer_append(out, &field, sizeof field);
    return *field.name;
}

/* Until JDK 20. After the rows comes one more number for each field that has a generic type. */
static void read_field_table(struct jvm *jvm, const struct java_class *class, struct buffer *out) {
    enum { FLAGS, NAME, DESCRIPTOR, VALUE, OFFSET_LOW, OFFSET_HIGH, COLUMNS };
    enum { INJECTED = 0x400, GENERIC = 0x800, TAG_BITS = 2 };
    uint64_t table = jvm_member(jvm, class->address, VM_CLASS_FIELD_TABLE);
    uint64_t end = jvm_array_length(jvm, table);
    uint16_t row[COLUMNS];
    for (uint64_t at = 0; at + COLUMNS <= end && at / COLUMNS < MAX_FIELDS; at += COLUMNS) {
        jvm_read(jvm, jvm_array_at(jvm, table, at, sizeof *row), row, sizeof row);
        end -= (row[FLAGS] & GENERIC) != 0;
        struct java_field field = {
            .offset = ((uint32_t)row[OFFSET_HIGH] << 16 | row[OFFSET_LOW]) >> TAG_BITS,
            .flags = row[FLAGS],
            .injected = row[FLAGS] & INJECTED,
            .holder = class,
        };
        if (!add_field(jvm, field, row[NAME], row[DESCRIPTOR], out))
            return;
    }
}

static void read_field_stream(struct jvm *jvm, const struct java_class *class, struct buffer *out) {
    enum { HAS_VALUE = 1, INJECTED = 2, GENERIC = 4, CONTENDED = 16 };
    uint64_t bytes = jvm_member(jvm, class->address, VM_CLASS_FIELD_STREAM);
    struct jvm_stream stream = {jvm, jvm_array_at(jvm, bytes, 0, 1)};
    uint64_t count = jvm_stream_unsigned(&stream);
    count += jvm_stream_unsigned(&stream);
    for (uint64_t i = 0; i < count && i < MAX_FIELDS; i++) {
        struct java_field field = {.holder = class};
        uint32_t name = jvm_stream_unsigned(&stream);
        uint32_t descriptor = jvm_stream_unsigned(&stream);
        field.offset = jvm_stream_unsigned(&stream);
        field.flags = jvm_stream_unsigned(&stream);
        uint32_t traits = jvm_stream_unsigned(&stream);
        field.injected = traits & INJECTED;
        for (int n = __builtin_popcount(traits & (HAS_VALUE | GENERIC | CONTENDED)); n > 0; n--)
            jvm_stream_unsigned(&stream);
        if (!add_field(jvm, field, name, descriptor, out))
            return;
    }
}

static const char *internal_name(struct jvm *jvm, uint64_t address) {
    return jvm_symbol(jvm, jvm_member(jvm, address, VM_CLASS_NAME));
}

const struct java_class *class_at(struct jvm *jvm, uint64_t address) {
    enum { HEADER_SHIFT = 16 };
    const struct java_class *known = jvm_cached(jvm, CACHE_CLASSES, address);
    if (known || address % JVM_WORD)
        return known;
    int64_t layout = jvm_signed_member(jvm, address, VM_CLASS_LAYOUT);
    uint64_t pool = layout > 0 ? jvm_member(jvm, address, VM_CLASS_POOL) : 0;
    if (!layout || (layout > 0 && jvm_member(jvm, pool, VM_POOL_HOLDER) != address))
        return NULL;
    const char *text = internal_name(jvm, address);
    if (!*text || (*text == '[') != (layout < 0))
        return NULL;
    char *name = jvm_keep(jvm, memory_copy_string(text));
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '.';
    struct java_class *class = jvm_keep(jvm, memory_new(1, sizeof *class));
    *class = (struct java_class){.address = address, .name = name, .pool = pool};
    if (pool) {
        struct buffer fields = {0};
        (jvm_has(jvm, VM_CLASS_FIELD_STREAM) ? read_field_stream : read_field_table)(jvm, class,
                                                                                     &fields);
        class->fields = jvm_keep(jvm, fields.data);
        class->field_count = BUFFER_COUNT(&fields, *class->fields);
        class->size = (uint32_t)layout & -(uint32_t)JVM_WORD;
    } else {
        class->size = (uint8_t)(layout >> HEADER_SHIFT);
        class->element = kind_name(name[1]) ? name[1] : 'L';
    }
    jvm_cache(jvm, CACHE_CLASSES, address, class);
    return class;
}

const struct java_class *class_super(struct jvm *jvm, const struct java_class *class) {
    return class_at(jvm, jvm_member(jvm, class->address, VM_CLASS_SUPER));
}

static const struct java_field *declared_field(const struct java_class *class, const char *name) {
    for (size_t i = 0; class && i < class->field_count; i++)
        if (strcmp(class->fields[i].name, name) == 0)
            return &class->fields[i];
    return NULL;
}

const struct java_field *class_field(struct jvm *jvm, const struct java_class *class,
                                     const char *name) {
    const struct java_field *field = NULL;
    const struct java_class *holder = class;
    for (int i = 0; holder && i < CLASS_MAX_DEPTH; i++, holder = class_super(jvm, holder))
        if ((field = declared_field(holder, name)))
            return field;
    uint64_t list = class && class->pool ? jvm_member(jvm, class->address, VM_CLASS_INTERFACES) : 0;
    for (uint64_t i = 0, slot; !field && i < MAX_INTERFACES; i++) {
        if (!(slot = jvm_array_at(jvm, list, i, JVM_WORD)))
            break;
        field = declared_field(class_at(jvm, jvm_word(jvm, slot)), name);
    }
    return field;
}

const struct java_class *class_ancestor(struct jvm *jvm, const struct java_class *class,
                                        const char *name) {
    for (int i = 0; class && i < CLASS_MAX_DEPTH; i++, class = class_super(jvm, class))
        if (strcmp(class->name, name) == 0)
            return class;
    return NULL;
}

bool class_is_of_boot_loader(const struct jvm *jvm, uint64_t address) {
    return !jvm_member(jvm, jvm_member(jvm, address, VM_CLASS_LOADER), VM_LOADER_OBJECT);
}

uint64_t class_mirror(const struct jvm *jvm, const struct java_class *class) {
    return jvm_object_member(jvm, class->address, VM_CLASS_MIRROR);
}

const char *class_source_name(struct jvm *jvm, const struct java_class *class) {
    return pool_text(jvm, class->pool,
                     jvm_member(jvm, class->pool, VM_POOL_SOURCE) |
                         jvm_member(jvm, class->address, VM_CLASS_SOURCE));
}

void class_visit_all(struct jvm *jvm, class_visitor *visit, void *context) {
    size_t seen = 0;
    for (uint64_t loader = jvm_static(jvm, VM_LOADERS); loader && seen++ < MAX_CLASSES;
         loader = jvm_member(jvm, loader, VM_LOADER_NEXT))
        for (uint64_t class = jvm_member(jvm, loader, VM_LOADER_CLASSES);
             class && seen++ < MAX_CLASSES; class = jvm_member(jvm, class, VM_CLASS_NEXT))
            if (!visit(context, class, internal_name(jvm, class)))
                return;
}

struct class_search {
    struct jvm *jvm;
    const char *name, *from;
    uint64_t found;
    size_t merit;
};

static bool is_same_letter(char ours, char theirs) {
    return ours == theirs || (strchr("./$", ours) && strchr("./$", theirs));
}

static bool consider_class(void *context, uint64_t address, const char *name) {
    enum { CANDIDATE = 1, NOT_OF_JDK = 2, PER_SHARED_LETTER = 4 };
    struct class_search *search = context;
    size_t length = strlen(search->name);
    if (strlen(name) < length || *name == '[')
        return true;
    size_t start = strlen(name) - length;
    for (size_t i = 0; i < length; i++)
        if (!is_same_letter(name[start + i], search->name[i]))
            return true;
    if (start && !is_same_letter(name[start - 1], '.'))
        return true;
    /* What is in front of the name is a scope around `from`, or else is none of its business. */
    size_t shared = 0;
    while (shared < start && is_same_letter(name[shared], search->from[shared] ?: '.') &&
           search->from[shared++])
        continue;
    size_t merit = CANDIDATE + (class_is_of_boot_loader(search->jvm, address) ? 0 : NOT_OF_JDK) +
                   (shared == start ? (shared + 1) * PER_SHARED_LETTER : 0);
    if (merit > search->merit) {
        search->merit = merit;
        search->found = address;
    }
    return true;
}

const struct java_class *class_find(struct jvm *jvm, const char *name,
                                    const struct java_class *from) {
    struct class_search search = {.jvm = jvm, .name = name, .from = from ? from->name : ""};
    class_visit_all(jvm, consider_class, &search);
    return class_at(jvm, search.found);
}

void class_describe(const struct java_class *class, bool with_package, struct buffer *out) {
    size_t dimensions = strspn(class->name, "[");
    const char *name = class->name + dimensions;
    const char *primitive = dimensions ? kind_name(*name) : NULL;
    name = primitive ? primitive : name + (dimensions && *name);
    const char *dot = with_package ? NULL : strrchr(name, '.');
    name = dot ? dot + 1 : name;
    text_escape(out, name, strcspn(name, ";"));
    while (dimensions--)
        buffer_format(out, "[]");
}
