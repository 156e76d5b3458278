#include "cli/options/plan.h"

#include <string.h>

static bool apply_helpers(struct string_list *list, const char *name,
                          const struct arguments *arguments, struct error *err) {
    size_t index = 0;
    if (arguments_has(arguments, name))
        string_list_free(list);
    for (const char *command; (command = arguments_next(arguments, name, &index));) {
        if (!command[strspn(command, " \t\n")])
            return error_set(err, "--%s takes a command, but was given an empty one", name);
        string_list_add(list, command);
    }
    return true;
}

bool plan_apply(struct run_spec *spec, const struct arguments *arguments, struct error *err) {
    for (enum abi_helper kind = 0; kind < ABI_HELPER_KINDS; kind++)
        if (!apply_helpers(&spec->helpers[kind], spec_helper_name(kind), arguments, err))
            return false;
    for (enum variation_part part = 0; part < VARIATION_PARTS; part++) {
        const char *text = arguments_value(arguments, variation_name(part));
        if (text && !variation_parse(&spec->variation, part, text, err))
            return false;
    }
    return true;
}
