#include "cli/options/image_settings.h"

#include "input/oci/container.h"

#include <stdlib.h>
#include <string.h>

static void add_all(struct string_list *list, const struct string_list *more) {
    for (size_t i = 0; i < more->count; i++)
        string_list_add(list, more->items[i]);
}

static void take_unless(char **field, const char *value, bool is_given) {
    if (!value || is_given)
        return;
    free(*field);
    *field = memory_copy_string(value);
}

/* As in Docker, any --entrypoint, even an empty one, also sets aside the image's Cmd. */
static void make_command(struct run_spec *spec, const struct container_settings *image,
                         const char *entrypoint) {
    struct string_list words = {0};
    if (!entrypoint)
        add_all(&words, &image->entrypoint);
    else if (*entrypoint)
        string_list_add(&words, entrypoint);
    add_all(&words, spec->arguments.count || entrypoint ? &spec->arguments : &image->command);
    string_list_free(&spec->arguments);
    spec->arguments = words;
}

bool image_settings_apply(struct run_spec *spec, const char *settings,
                          const struct arguments *arguments, struct error *err) {
    AUTO_CONTAINER_SETTINGS struct container_settings image = {0};
    if (settings && !container_settings_parse(&image, settings, err))
        return false;
    for (size_t i = 0; i < image.environment.count; i++)
        spec_set_variable(spec, image.environment.items[i]);
    take_unless(&spec->user, image.user, arguments_has(arguments, "user"));
    take_unless(&spec->directory, image.directory, arguments_has(arguments, "cwd"));
    make_command(spec, &image, arguments_value(arguments, "entrypoint"));
    if (spec->arguments.count)
        return true;
    error_set(err, "this needs a command after --");
    return error_hint(err, "only a container image with an Entrypoint or a Cmd brings its own");
}

bool image_settings_check_entrypoint(const struct run_spec *spec, const struct arguments *arguments,
                                     struct error *err) {
    const char *entrypoint = arguments_value(arguments, "entrypoint");
    if (!entrypoint || !*entrypoint || strcmp(entrypoint, spec->arguments.items[0]) == 0)
        return true;
    error_set(err, "it was recorded with the command %s, not %s", spec->arguments.items[0],
              entrypoint);
    return error_hint(err, "drop --entrypoint to use the recorded one");
}
