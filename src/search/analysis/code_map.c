#include "search/analysis/code_map.h"

#include "base/text.h"

#include <string.h>

enum { MAX_RANGES = 1024 };

struct code_range {
    uint64_t start, end;
    enum code_role role;
};

void code_map_add(struct code_map *map, struct event_part role, struct event_part ranges) {
    static const char *const names[CODE_ROLE_COUNT] = {"other",   "project", "runtime",
                                                       "channel", "switch",  "start"};
    struct code_range range = {0};
    while (range.role < CODE_ROLE_COUNT && !event_part_is(role, names[range.role]))
        range.role++;
    AUTO_FREE char *copy = event_part_copy(ranges);
    char *rest = range.role < CODE_ROLE_COUNT ? copy : NULL;
    while (rest && text_parse_number(strsep(&rest, " "), &range.start) && rest &&
           text_parse_number(strsep(&rest, " "), &range.end)) {
        if (range.role == CODE_SWITCH)
            map->switch_address = range.start;
        else if (range.role == CODE_START)
            map->start = (typeof(map->start)){range.start, range.end};
        else if (BUFFER_COUNT(&map->ranges, range) < MAX_RANGES)
            buffer_append(&map->ranges, &range, sizeof range);
    }
}

enum code_role code_map_role(const struct code_map *map, uint64_t address) {
    const struct code_range *ranges = map ? (const struct code_range *)map->ranges.data : NULL;
    for (size_t i = 0; ranges && i < BUFFER_COUNT(&map->ranges, *ranges); i++)
        if (address >= ranges[i].start && address < ranges[i].end)
            return ranges[i].role;
    return CODE_OTHER;
}

void code_map_free(struct code_map *map) {
    buffer_free(&map->ranges);
}
