/* Source maps are written here from a list of segments, and each place is then looked up in both.
 */
#include "debug/v8/source_map.h"
#include "tests/support/support.h"

#include <string.h>

enum { LINES = 6, MOST_SEGMENTS = 5, SOURCES = 3, WIDEST_SEGMENT = 40 };

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

struct segment {
    int64_t values[5]; /* the column; then the source, its line and its column; and a name */
    size_t count;
};

struct model {
    struct segment segments[LINES][MOST_SEGMENTS];
    size_t counts[LINES];
};

static void append_number(struct buffer *out, int64_t number) {
    uint64_t bits = number < 0 ? (uint64_t)-number << 1 | 1 : (uint64_t)number << 1;
    do {
        buffer_format(out, "%c", digits[bits % 32 + (bits >= 32 ? 32 : 0)]);
    } while (bits /= 32);
}

static void draw_map(struct model *model, struct buffer *text, struct random *random) {
    static const size_t sizes[] = {1, 4, 4, 5};
    int64_t last[5] = {0};
    buffer_format(text, "{\"sources\": [\"0.ts\", \"1.ts\", \"2.ts\"], \"mappings\": \"");
    for (size_t line = 0; line < LINES; line++) {
        last[0] = 0;
        model->counts[line] = random_below(random, MOST_SEGMENTS + 1);
        for (size_t i = 0; i < model->counts[line]; i++) {
            struct segment *segment = &model->segments[line][i];
            segment->count = sizes[random_below(random, ARRAY_LENGTH(sizes))];
            segment->values[0] = last[0] + 1 + (int64_t)random_below(random, WIDEST_SEGMENT);
            segment->values[1] = (int64_t)random_below(random, SOURCES);
            for (size_t j = 2; j < segment->count; j++)
                segment->values[j] = (int64_t)random_below(random, 1U << random_below(random, 30));
            buffer_format(text, "%s", i ? "," : "");
            for (size_t j = 0; j < segment->count; j++) {
                append_number(text, segment->values[j] - last[j]);
                last[j] = segment->values[j];
            }
        }
        buffer_format(text, "%s", line + 1 < LINES ? ";" : "\"}");
    }
}

static const struct segment *segment_at(const struct model *model, struct text_place place) {
    if (place.line >= LINES || !model->counts[place.line])
        return NULL;
    const struct segment *segment = &model->segments[place.line][model->counts[place.line] - 1];
    while (segment > model->segments[place.line] && (uint64_t)segment->values[0] > place.column)
        segment--;
    return segment->count > 1 ? segment : NULL;
}

static struct text_place draw_place(struct random *random) {
    uint64_t line = random_below(random, LINES + 1);
    return (struct text_place){line,
                               random_below(random, (uint64_t)MOST_SEGMENTS * WIDEST_SEGMENT)};
}

static json_t *parse_as_url(const struct buffer *text) {
    AUTO_BUFFER struct buffer url = {0};
    buffer_format(&url, "data:application/json;charset=utf-8;base64,");
    for (size_t bit = 0; bit < 8 * text->size; bit += 6) {
        unsigned pair = (unsigned)text->data[bit / 8] << 8 | text->data[bit / 8 + 1];
        buffer_format(&url, "%c", digits[pair >> (10 - bit % 8) & 63]);
    }
    return source_map_parse_inline((const char *)url.data);
}

static void every_place_leads_to_its_segment(void **state UNUSED) {
    for (uint64_t seed = 0; seed < property_cases(500); seed++) {
        struct random random = random_seeded(seed, 0);
        struct model model = {0};
        AUTO_BUFFER struct buffer text = {0};
        draw_map(&model, &text, &random);
        json_auto_t *map = seed % 2 ? parse_as_url(&text) : source_map_parse(text.data, text.size);
        assert_non_null(map);
        for (int i = 0; i < 20; i++) {
            struct text_place place = draw_place(&random);
            const struct segment *wanted = segment_at(&model, place);
            uint64_t line = 0;
            AUTO_FREE char *file = source_map_find(map, "/src/a.js", place, &line);
            assert_int_equal(file != NULL, wanted != NULL);
            if (!wanted)
                continue;
            AUTO_FREE char *path = memory_format("/src/%d.ts", (int)wanted->values[1]);
            assert_string_equal(file, path);
            assert_int_equal(line, wanted->values[2]);
        }
    }
}

static void a_damaged_map_gives_nothing_or_a_possible_line(void **state UNUSED) {
    static const char damage[] = "/+g,;\"A:[{\\ ";
    size_t found = 0;
    for (uint64_t seed = 0; seed < property_cases(2000); seed++) {
        struct random random = random_seeded(seed, 1);
        AUTO_BUFFER struct buffer text = {0};
        draw_map(&(struct model){0}, &text, &random);
        for (uint64_t n = 1 + random_below(&random, 4); n > 0; n--) {
            char letter = damage[random_below(&random, sizeof damage)];
            text.data[random_below(&random, text.size)] = (uint8_t)letter;
        }
        json_auto_t *map = source_map_parse(text.data, text.size);
        uint64_t line = 0;
        AUTO_FREE char *file = source_map_find(map, "/src/a.js", draw_place(&random), &line);
        assert_true(!file || line < INT32_MAX);
        found += file != NULL;
    }
    assert_true(found > 0);
}

static void sections_and_roots_are_followed(void **state UNUSED) {
    json_auto_t *map = source_map_parse_inline(
        "data:application/json,{\"sections\":[{\"offset\":{\"line\":2,\"column\":10},\"map\":"
        "{\"sourceRoot\":\"../lib\",\"sources\":[\"my%20file.ts\"],\"mappings\":\"AACA,KACA\"}}]}");
    uint64_t line = 0;
    AUTO_FREE char *file = source_map_find(map, "/src/a.js", (struct text_place){2, 14}, &line);
    assert_string_equal(file, "/lib/my file.ts");
    assert_int_equal(line, 1);
    assert_null(source_map_find(map, "/src/a.js", (struct text_place){2, 9}, &line));
}

static void urls_are_resolved(void **state UNUSED) {
    static const char *const cases[][2] = {
        {"b.ts", "/src/b.ts"},
        {"../../../b.ts", "/b.ts"},
        {"file:///a%20b/c.mjs?v=1", "/a b/c.mjs"},
        {"node:fs", "node:fs"},
        {"webpack://app/b.ts", "webpack://app/b.ts"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        AUTO_FREE char *path = source_map_resolve("/src/a.js", cases[i][0]);
        assert_string_equal(path, cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_place_leads_to_its_segment),
        cmocka_unit_test(a_damaged_map_gives_nothing_or_a_possible_line),
        cmocka_unit_test(sections_and_roots_are_followed),
        cmocka_unit_test(urls_are_resolved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
