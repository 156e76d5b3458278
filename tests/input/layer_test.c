/* Each image is compared with a plain tar of the files that it should come to. */
#include "tests/input/layers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void assert_layers_give(const char *layers, const char *flat) {
    shell("rm -rf image");
    put_layout("image", layers);
    assert_same_root("image", flat);
}

static void paths_go_through_the_links_of_lower_layers(void **state UNUSED) {
    PUT_TAR("1", {"usr/lib/old", .text = "o"}, {"usr/lib/gone", .text = "g"},
            {"lib", .symlink = "/usr/lib"});
    PUT_TAR("2", {"lib/new", .text = "n"}, {.path = "./lib/.wh.gone"});
    PUT_TAR("flat", {"usr/lib/old", .text = "o"}, {"usr/lib/new", .text = "n"},
            {"lib", .symlink = "/usr/lib"});
    assert_layers_give("1 2", "flat");
}

static void a_directory_need_not_be_listed_to_replace_a_file(void **state UNUSED) {
    PUT_TAR("1", {"a", .text = "file"}, {"b", .symlink = "d"}, {"d/x", .text = "x"});
    PUT_TAR("2", {"a/f", .text = "1"}, {"b/f", .text = "2"}, {.path = "b/.wh..wh..opq"},
            {.path = ".wh.b"}, {"./", .mode = S_IFDIR | 0700}, {.path = "d/.wh.."},
            {.path = "d/.wh..."});
    PUT_TAR("flat", {"a/f", .text = "1"}, {"b/f", .text = "2"}, {"d/x", .text = "x"});
    assert_layers_give("1 2", "flat");
}

static void a_hard_link_keeps_what_its_layer_hides(void **state UNUSED) {
    PUT_TAR("1", {"old", .text = "text"});
    PUT_TAR("2", {.path = ".wh.old"}, {"new", .hardlink = "old"});
    PUT_TAR("flat", {"new", .text = "text"});
    assert_layers_give("1 2", "flat");
    put_layout("broken", "2");
    assert_refused("broken", "entry new: it is a hard link to old");
}

static void layers_may_be_compressed_empty_or_unpadded(void **state UNUSED) {
    PUT_TAR("flat", {"a", .text = "first"}, {"b", .text = "second"});
    shell(
        "head -c 1542 flat >short; head -c 1541 flat >cut; head -c 1024 /dev/zero >zeros; :>none");
    assert_layers_give("none zeros short", "flat");
    static const char *const packers[] = {"gzip", "zstd"};
    for (size_t i = 0; i < ARRAY_LENGTH(packers); i++) {
        shell("for name in zeros short; do %s <$name >$name.packed; done", packers[i]);
        shell("gzip <none >none.packed");
        assert_layers_give("zeros short none", "flat");
    }
    put_layout("broken", "cut");
    assert_refused("broken", "entry b: the tar is truncated");
}

/* The model has a place for every path of up to three of the names a, b and c. Place 0 is /. */
enum { NAMES = 3, PLACES = 1 + 3 + 9 + 27, PATH_SIZE = 32, MAX_LAYERS = 5 };
enum kind { ABSENT, IS_FILE, IS_LINK, IS_DIRECTORY };

struct place {
    enum kind kind;
    int64_t serial; /* its owner, which tells one inode from another */
};

struct members {
    struct member items[3 * PLACES];
    char paths[3 * PLACES][PATH_SIZE];
    size_t count;
};

struct model {
    struct random random;
    struct place places[PLACES];
    char paths[PLACES][PATH_SIZE];
    int64_t serial;
};

static size_t parent_of(size_t place) {
    return (place - 1) / NAMES;
}

static void clear_below(struct model *model, size_t place) {
    for (size_t child = place * NAMES + 1; child <= (place + 1) * NAMES && child < PLACES;
         child++) {
        model->places[child].kind = ABSENT;
        clear_below(model, child);
    }
}

static bool one_in(struct model *model, uint64_t count) {
    return random_below(&model->random, count) == 0;
}

static struct member member_of(const struct model *model, size_t index) {
    const struct place *place = &model->places[index];
    return (struct member){
        .path = model->paths[index],
        .mode = place->kind == IS_DIRECTORY ? DIRECTORY : 0,
        .text = place->kind == IS_FILE ? model->paths[place->serial % PLACES] : NULL,
        .symlink = place->kind == IS_LINK ? model->paths[place->serial % (NAMES + 1)] : NULL,
        .uid = place->serial,
    };
}

static void add_whiteout(struct members *layer, const char *directory, const char *name) {
    char *path = layer->paths[layer->count];
    snprintf(path, PATH_SIZE, "%.8s/.wh.%.8s", directory, name);
    layer->items[layer->count++] = (struct member){.path = path};
}

static void change_directory(struct model *model, struct members *layer, size_t directory) {
    if (one_in(model, 6)) {
        add_whiteout(layer, model->paths[directory], ".wh..opq");
        clear_below(model, directory);
    }
    for (size_t i = directory * NAMES + 1; i <= (directory + 1) * NAMES && i < PLACES; i++) {
        static const enum kind kinds[] = {ABSENT,  ABSENT,       IS_FILE,
                                          IS_LINK, IS_DIRECTORY, IS_DIRECTORY};
        enum kind kind = kinds[random_below(&model->random, ARRAY_LENGTH(kinds))];
        bool is_hidden = one_in(model, 6);
        if (is_hidden) {
            add_whiteout(layer, model->paths[directory], strrchr(model->paths[i], '/') + 1);
            model->places[i].kind = ABSENT;
        }
        if (is_hidden || kind == IS_FILE || kind == IS_LINK)
            clear_below(model, i);
        if (kind == ABSENT)
            continue;
        model->places[i] = (struct place){kind, ++model->serial};
        layer->items[layer->count++] = member_of(model, i);
        if (kind == IS_DIRECTORY)
            change_directory(model, layer, i);
    }
}

/* Turns some of the layer's files into hard links to what is left of the layers below. */
static void link_to_older(struct model *model, struct members *layer, int64_t newest_below) {
    const struct model before = *model;
    for (size_t first = 1; first < PLACES; first++) {
        const struct place *target = &before.places[first];
        size_t i = 1 + random_below(&model->random, NAMES + NAMES * NAMES);
        if (target->kind != IS_FILE || target->serial > newest_below)
            continue;
        for (struct member *item = layer->items; item < layer->items + layer->count; item++) {
            if (item->text && item->path == model->paths[i]) {
                model->places[i] = *target;
                *item = (struct member){item->path, .hardlink = model->paths[first]};
            }
        }
    }
}

static void put_random_layer(struct model *model, const char *name) {
    struct members layer = {0};
    int64_t newest_below = model->serial;
    change_directory(model, &layer, 0);
    link_to_older(model, &layer, newest_below);
    for (size_t i = 0; i < layer.count; i++) {
        struct member *other = &layer.items[random_below(&model->random, i + 1)];
        struct member moved = *other;
        *other = layer.items[i];
        layer.items[i] = moved;
    }
    put_members(name, layer.items, layer.count);
}

static void put_model(const struct model *model, const char *name) {
    struct members flat = {.items = {{".", .mode = DIRECTORY}}, .count = 1};
    for (size_t i = 1; i < PLACES; i++) {
        if (model->places[i].kind == ABSENT)
            continue;
        struct member member = member_of(model, i);
        for (size_t j = 1; j < flat.count; j++)
            if (flat.items[j].uid == member.uid)
                member = (struct member){member.path, .hardlink = flat.items[j].path, .uid = 0};
        flat.items[flat.count++] = member;
    }
    put_members(name, flat.items, flat.count);
}

static void any_layers_in_any_order_give_what_the_model_does(void **state UNUSED) {
    for (uint64_t seed = 0; seed < property_cases(150); seed++) {
        struct model model = {.random = random_seeded(seed, 0), .paths = {"."}};
        for (size_t i = 1; i < PLACES; i++) {
            AUTO_FREE char *path =
                memory_format("%s/%c", model.paths[parent_of(i)], (int)('a' + (i - 1) % NAMES));
            snprintf(model.paths[i], PATH_SIZE, "%s", path);
        }
        AUTO_BUFFER struct buffer names = {0};
        for (uint64_t left = 1 + random_below(&model.random, MAX_LAYERS); left > 0; left--) {
            char name[] = {(char)('0' + left), '\0'};
            put_random_layer(&model, name);
            buffer_format(&names, "%s%s", name, left > 1 ? " " : "");
        }
        put_model(&model, "flat");
        assert_layers_give((const char *)names.data, "flat");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(paths_go_through_the_links_of_lower_layers),
        SCRATCH_TEST(a_directory_need_not_be_listed_to_replace_a_file),
        SCRATCH_TEST(a_hard_link_keeps_what_its_layer_hides),
        SCRATCH_TEST(layers_may_be_compressed_empty_or_unpadded),
        SCRATCH_TEST(any_layers_in_any_order_give_what_the_model_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
