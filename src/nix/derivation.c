/* Derive([(NAME,PATH,KIND,HASH)],[(DRV,[NAME])],[SOURCE],SYSTEM,BUILDER,[ARGUMENT],[(NAME,VALUE)]),
 * with every string in double quotes and no space anywhere. */
#include "nix/derivation.h"

#include <stdlib.h>
#include <string.h>

struct parser {
    const uint8_t *start, *at, *end;
    struct derivation *out;
    size_t output_capacity, input_capacity;
    struct error *err;
};

static bool accept(struct parser *parser, const char *text) {
    size_t length = strlen(text);
    bool found =
        (size_t)(parser->end - parser->at) >= length && memcmp(parser->at, text, length) == 0;
    parser->at += found ? length : 0;
    return found;
}

static bool unexpected(const struct parser *parser, const char *wanted) {
    return error_set(parser->err, "it is not a derivation: expected %s at byte %td", wanted,
                     parser->at - parser->start);
}

static bool expect(struct parser *parser, const char *text) {
    return accept(parser, text) || unexpected(parser, text);
}

static uint8_t unescape(uint8_t letter) {
    switch (letter) {
    case 'n':
        return '\n';
    case 'r':
        return '\r';
    case 't':
        return '\t';
    default:
        return letter;
    }
}

static bool take_string(struct parser *parser, char **out) {
    AUTO_BUFFER struct buffer text = {0};
    if (!expect(parser, "\""))
        return false;
    while (!accept(parser, "\"")) {
        bool escaped = accept(parser, "\\");
        if (parser->at == parser->end || *parser->at == '\0')
            return unexpected(parser, "the end of a string");
        uint8_t byte = *parser->at++;
        *buffer_extend(&text, 1) = escaped ? unescape(byte) : byte;
    }
    *out = memory_copy_string(text.size ? (const char *)text.data : "");
    return true;
}

/* It goes on Nix's command line, where anything else could be taken for an option. */
static bool take_path(struct parser *parser, char **out, bool may_be_empty) {
    return take_string(parser, out) &&
           // NOLINTNEXTLINE(*NullDereference): a failure returns false
           (**out == '/' || (may_be_empty && !**out) || unexpected(parser, "an absolute path"));
}

static bool take_list(struct parser *parser, bool (*take)(struct parser *parser, void *context),
                      void *context) {
    if (!expect(parser, "["))
        return false;
    for (bool first = true; !accept(parser, "]"); first = false)
        if ((!first && !expect(parser, ",")) || !take(parser, context))
            return false;
    return true;
}

static bool take_item(struct parser *parser, void *list) {
    AUTO_FREE char *text = NULL;
    if (!take_string(parser, &text))
        return false;
    string_list_add(list, text);
    return true;
}

static bool take_source(struct parser *parser, void *context UNUSED) {
    AUTO_FREE char *path = NULL;
    if (!take_path(parser, &path, false))
        return false;
    string_list_add(&parser->out->sources, path);
    return true;
}

static bool take_output(struct parser *parser, void *context UNUSED) {
    struct derivation *out = parser->out;
    out->outputs = memory_grow(out->outputs, &parser->output_capacity, out->output_count + 1,
                               sizeof *out->outputs);
    struct derivation_output *output = &out->outputs[out->output_count++];
    *output = (struct derivation_output){0};
    return expect(parser, "(") && take_string(parser, &output->name) && expect(parser, ",") &&
           take_path(parser, &output->path, true) && expect(parser, ",") &&
           take_string(parser, &output->hash_kind) && expect(parser, ",") &&
           take_string(parser, &output->hash) && expect(parser, ")");
}

static bool take_input(struct parser *parser, void *context UNUSED) {
    struct derivation *out = parser->out;
    out->inputs = memory_grow(out->inputs, &parser->input_capacity, out->input_count + 1,
                              sizeof *out->inputs);
    struct derivation_input *input = &out->inputs[out->input_count++];
    *input = (struct derivation_input){0};
    return expect(parser, "(") && take_path(parser, &input->path, false) && expect(parser, ",") &&
           take_list(parser, take_item, &input->outputs) && expect(parser, ")");
}

static bool take_variable(struct parser *parser, void *context UNUSED) {
    AUTO_FREE char *name = NULL;
    AUTO_FREE char *value = NULL;
    if (!expect(parser, "(") || !take_string(parser, &name) || !expect(parser, ",") ||
        !take_string(parser, &value) || !expect(parser, ")"))
        return false;
    string_list_add(&parser->out->names, name);
    string_list_add(&parser->out->values, value);
    return true;
}

bool derivation_parse(struct derivation *out, const uint8_t *text, size_t size, struct error *err) {
    *out = (struct derivation){0};
    if (size == 0)
        return error_set(err, "it is not a derivation: it is empty");
    struct parser parser = {text, text, text + size, out, .err = err};
    if (accept(&parser, "DrvWithVersion("))
        return error_set(err, "it uses dynamic derivations, which Rewind cannot build");
    return expect(&parser, "Derive(") && take_list(&parser, take_output, NULL) &&
           (out->output_count || unexpected(&parser, "an output")) && expect(&parser, ",") &&
           take_list(&parser, take_input, NULL) && expect(&parser, ",") &&
           take_list(&parser, take_source, NULL) && expect(&parser, ",") &&
           take_string(&parser, &out->system) && expect(&parser, ",") &&
           take_string(&parser, &out->builder) && expect(&parser, ",") &&
           take_list(&parser, take_item, &out->arguments) && expect(&parser, ",") &&
           take_list(&parser, take_variable, NULL) && expect(&parser, ")") &&
           (parser.at == parser.end || unexpected(&parser, "the end"));
}

void derivation_free(struct derivation *derivation) {
    for (size_t i = 0; i < derivation->output_count; i++) {
        struct derivation_output *output = &derivation->outputs[i];
        free(output->name);
        free(output->path);
        free(output->hash_kind);
        free(output->hash);
    }
    for (size_t i = 0; i < derivation->input_count; i++) {
        free(derivation->inputs[i].path);
        string_list_free(&derivation->inputs[i].outputs);
    }
    free(derivation->outputs);
    free(derivation->inputs);
    free(derivation->system);
    free(derivation->builder);
    string_list_free(&derivation->sources);
    string_list_free(&derivation->arguments);
    string_list_free(&derivation->names);
    string_list_free(&derivation->values);
    *derivation = (struct derivation){0};
}

const char *derivation_variable(const struct derivation *derivation, const char *name) {
    for (size_t i = 0; i < derivation->names.count; i++)
        if (strcmp(derivation->names.items[i], name) == 0)
            return derivation->values.items[i];
    return NULL;
}

const struct derivation_output *derivation_output(const struct derivation *derivation,
                                                  const char *name) {
    for (size_t i = 0; i < derivation->output_count; i++)
        if (strcmp(derivation->outputs[i].name, name) == 0)
            return &derivation->outputs[i];
    return NULL;
}
