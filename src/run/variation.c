#include "run/variation.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char *const edge_names[ABI_EDGE_COUNT] = {
    [ABI_EDGE_MIDNIGHT] = "midnight",
    [ABI_EDGE_MONTH] = "month",
    [ABI_EDGE_YEAR] = "year",
    [ABI_EDGE_LEAP_DAY] = "leap-day",
    [ABI_EDGE_DST_START] = "dst-start",
    [ABI_EDGE_DST_END] = "dst-end",
    [ABI_EDGE_EU_DST_START] = "eu-dst-start",
    [ABI_EDGE_EU_DST_END] = "eu-dst-end",
};

#define PART(id, cause, flag, value, help, member)                                                 \
    [VARIATION_##id] = {flag, offsetof(struct abi_variation, member)},
static const struct {
    const char *name;
    size_t offset;
} parts[VARIATION_PARTS] = {VARIATION_LIST(PART)};
#undef PART

const char *variation_name(enum variation_part part) {
    return parts[part].name;
}

static bool parse_clock(struct abi_variation *variation, const char *text, struct error *err) {
    for (unsigned edge = ABI_EDGE_MIDNIGHT; edge < ABI_EDGE_COUNT; edge++) {
        if (strncmp(text, edge_names[edge], strlen(edge_names[edge])) != 0)
            continue;
        const char *sign = text + strlen(edge_names[edge]);
        uint64_t ns = 0;
        if (*sign && *sign != '-' && *sign != '+')
            break;
        if (*sign && !units_parse_time(sign + 1, &ns, err))
            return error_wrap(err, "--clock");
        if (ns > VARIATION_MAX_CLOCK_OFFSET_NS)
            return error_set(err, "--clock %s is more than a year from its edge", text);
        variation->clock_edge = edge;
        variation->clock_offset_ns = *sign == '-' ? -(int64_t)ns : (int64_t)ns;
        return true;
    }
    error_set(err, "--clock takes an edge of the calendar, not '%s'", text);
    return error_hint(err,
                      "give midnight, month, year, leap-day, dst-start, dst-end, "
                      "eu-dst-start or eu-dst-end, and perhaps a distance, as in midnight-250ms");
}

static uint64_t get_part(const struct abi_variation *variation, enum variation_part part) {
    uint64_t number = 0;
    memcpy(&number, (const char *)variation + parts[part].offset, sizeof number);
    return number;
}

void variation_set(struct abi_variation *variation, enum variation_part part, uint64_t number) {
    memcpy((char *)variation + parts[part].offset, &number, sizeof number);
}

bool variation_parse(struct abi_variation *variation, enum variation_part part, const char *text,
                     struct error *err) {
    uint64_t number = 0;
    if (part == VARIATION_CLOCK)
        return parse_clock(variation, text, err);
    if (!text_parse_number(text, &number))
        return error_set(err, "--%s takes a whole number, not '%s'", variation_name(part), text);
    variation_set(variation, part, number);
    return true;
}

static char *format_clock(const struct abi_variation *variation) {
    char distance[UNITS_TEXT_SIZE];
    long long offset_ns = variation->clock_offset_ns;
    const char *edge = edge_names[variation->clock_edge];
    if (!offset_ns)
        return memory_copy_string(edge);
    return memory_format("%s%c%s", edge, offset_ns < 0 ? '-' : '+',
                         units_format_time((uint64_t)llabs(offset_ns), distance));
}

char *variation_format(const struct abi_variation *variation, enum variation_part part) {
    uint64_t number = get_part(variation, part);
    if (!number)
        return NULL;
    return part == VARIATION_CLOCK ? format_clock(variation) : memory_format("%" PRIu64, number);
}

void variation_merge(struct abi_variation *variation, const struct abi_variation *change) {
    for (enum variation_part part = 0; part < VARIATION_PARTS; part++)
        if (get_part(change, part))
            variation_set(variation, part, get_part(change, part));
    if (change->clock_edge)
        variation->clock_offset_ns = change->clock_offset_ns;
}

void variation_to_fields(const struct abi_variation *variation, const char *prefix,
                         struct fields *out) {
    for (enum variation_part part = 0; part < VARIATION_PARTS; part++) {
        AUTO_FREE char *name = memory_format("%s%s", prefix, variation_name(part));
        AUTO_FREE char *value = variation_format(variation, part);
        if (value)
            fields_add(out, name, value);
    }
}

bool variation_from_fields(struct abi_variation *out, const char *prefix,
                           const struct fields *fields, struct error *err) {
    for (enum variation_part part = 0; part < VARIATION_PARTS; part++) {
        AUTO_FREE char *name = memory_format("%s%s", prefix, variation_name(part));
        const char *value = fields_next(fields, name, &(size_t){0});
        if (value && !variation_parse(out, part, value, err))
            return fields_malformed(name, value, err);
    }
    return true;
}
