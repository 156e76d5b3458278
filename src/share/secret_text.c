#include "share/secret_text.h"

#include "base/memory.h"
#include "share/secret_names.h"

#include <ctype.h>
#include <string.h>

enum { MAX_NAME = 128, MIN_KEY_LINE = 32, MIN_CREDENTIAL = 8 };

/* Each counts at the start of a word, if that many of a token's characters follow. */
static const struct {
    const char *start, *what;
    size_t length;
    bool is_common; /* words begin so too, so the rest must look random */
} tokens[] = {
    {"AKIA", "an AWS access key", 16, false},
    {"ASIA", "an AWS access key", 16, true},
    {"AIza", "a Google API key", 35, false},
    {"ya29.", "a Google access token", 30, false},
    {"GOCSPX-", "a Google client secret", 24, false},
    {"ghp_", "a GitHub token", 36, false},
    {"gho_", "a GitHub token", 36, false},
    {"ghs_", "a GitHub token", 36, false},
    {"ghu_", "a GitHub token", 36, false},
    {"ghr_", "a GitHub token", 36, false},
    {"github_pat_", "a GitHub token", 40, false},
    {"glpat-", "a GitLab token", 20, false},
    {"glrt-", "a GitLab token", 20, false},
    {"gldt-", "a GitLab token", 20, false},
    {"glcbt-", "a GitLab token", 20, false},
    {"xoxb-", "a Slack token", 24, false},
    {"xoxp-", "a Slack token", 24, false},
    {"xapp-", "a Slack token", 24, true},
    {"hooks.slack.com/services/", "a Slack webhook", 9, false},
    {"discord.com/api/webhooks/", "a Discord webhook", 17, false},
    {"webhook.office.com/webhookb2/", "a Teams webhook", 36, false},
    {"sk_live_", "a Stripe key", 24, false},
    {"rk_live_", "a Stripe key", 24, false},
    {"whsec_", "a webhook's secret", 24, true},
    {"sk-", "an API key", 32, true},
    {"hf_", "a Hugging Face token", 34, true},
    {"npm_", "an npm token", 36, true},
    {"pypi-AgE", "a PyPI token", 50, false},
    {"dckr_pat_", "a Docker token", 24, false},
    {"dop_v1_", "a DigitalOcean token", 64, false},
    {"hvs.", "a Vault token", 24, true},
    {"SG.", "a SendGrid key", 22, true},
    {"shpat_", "a Shopify token", 32, false},
    {"AGE-SECRET-KEY-1", "a private key", 58, false},
};

/* What manuals and tests write where a password would be. */
static const char *const example_words[] = {
    "pass", "pwd", "pw",   "secret",  "token", "xxx",      "foo",
    "bar",  "baz", "test", "example", "user",  "changeme",
};

/* The text from one place on. */
struct view {
    const char *at, *end;
};

static bool starts_with(struct view text, const char *start) {
    size_t size = strlen(start);
    return (size_t)(text.end - text.at) >= size && memcmp(text.at, start, size) == 0;
}

static bool is_one_of(char character, const char *set) {
    return character != '\0' && strchr(set, character);
}

/* The length of the run of letters, digits and `others`. */
static size_t span(struct view text, const char *others) {
    const char *at = text.at;
    while (at < text.end && (isalnum((unsigned char)*at) || is_one_of(*at, others)))
        at++;
    return at - text.at;
}

static size_t span_until(struct view text, const char *stops) {
    const char *at = text.at;
    while (at < text.end && (unsigned char)*at >= ' ' && !is_one_of(*at, stops))
        at++;
    return at - text.at;
}

static struct view after(struct view text, size_t size) {
    return (struct view){text.at + size, text.end};
}

static struct view skip(struct view text, const char *set) {
    while (text.at < text.end && is_one_of(*text.at, set))
        text.at++;
    return text;
}

/* Each find_ function looks at the start of `text`, and narrows it to the secret that it names. */
static const char *found(struct view *text, struct view from, size_t size, const char *what) {
    *text = (struct view){from.at, from.at + size};
    return what;
}

static const char *find_token(struct view *text) {
    for (size_t i = 0; i < ARRAY_LENGTH(tokens); i++) {
        if (*text->at != *tokens[i].start || !starts_with(*text, tokens[i].start))
            continue;
        struct view rest = after(*text, strlen(tokens[i].start));
        size_t size = span(rest, "_-");
        if (size >= tokens[i].length &&
            (!tokens[i].is_common || secret_looks_random(rest.at, size)))
            return found(text, *text, rest.at - text->at + span(rest, "_-./"), tokens[i].what);
    }
    return NULL;
}

static const char *find_web_token(struct view *text) {
    if (!starts_with(*text, "eyJ"))
        return NULL;
    struct view claims = after(*text, span(*text, "_-"));
    if (!starts_with(claims, ".eyJ"))
        return NULL;
    struct view signature = after(claims, 1 + span(after(claims, 1), "_-"));
    if (!starts_with(signature, ".") || span(after(signature, 1), "_-") < MIN_CREDENTIAL)
        return NULL;
    return found(text, *text, span(*text, "_-."), "a JSON web token");
}

/* Code that reads keys has the first line too, but no key after it. */
static const char *find_private_key(struct view *text) {
    static const char *const marks[] = {"PRIVATE KEY-----", "PRIVATE KEY BLOCK-----"};
    for (size_t i = 0; i < ARRAY_LENGTH(marks); i++) {
        if (!starts_with(*text, marks[i]))
            continue;
        struct view body = after(*text, strlen(marks[i]));
        bool ends_line = starts_with(body, "\n") || starts_with(body, "\r\n");
        body = skip(body, " \r\n");
        while (starts_with(body, "\\n") || starts_with(body, "\\r"))
            body = after(body, 2);
        size_t size = span(body, "+/=");
        if (size >= MIN_KEY_LINE || starts_with(body, "Proc-Type:") ||
            starts_with(body, "Version:") || (ends_line && size > 0))
            return found(text, body, span(body, "+/=\\ \r\n:,"), "a private key");
    }
    return NULL;
}

static bool is_example(struct view user, struct view password) {
    size_t size = password.end - password.at;
    for (size_t i = 0; i < ARRAY_LENGTH(example_words); i++) {
        size_t length = strlen(example_words[i]);
        if (size >= length && strncasecmp(password.at, example_words[i], length) == 0 &&
            (size == length || (size == length + strlen("word") && password.at[length] == 'w')))
            return true;
    }
    return size < 4 || (user.at + size + 1 == password.at && !memcmp(user.at, password.at, size));
}

static const char *find_in_url(struct view *text, enum secret_context context) {
    if (!starts_with(*text, "://"))
        return NULL;
    struct view user = after(*text, strlen("://"));
    const char *sign = memrchr(user.at, '@', span_until(user, " /\"'<>`\\"));
    if (!sign)
        return NULL;
    const char *colon = memchr(user.at, ':', sign - user.at);
    size_t user_size = (colon ? colon : sign) - user.at;
    if (secret_looks_random(user.at, user_size))
        return found(text, user, sign - user.at, "a token in a URL");
    if (!colon)
        return NULL;
    struct view password = {colon + 1, sign};
    size_t size = sign - password.at;
    if (size == 0 || is_one_of(*password.at, "${*[") || (*password.at == '%' && size < 3) ||
        starts_with(password, "%(") || starts_with(password, "#{"))
        return NULL;
    bool may_be_example =
        context == SECRET_IN_SOURCE ||
        (context == SECRET_IN_OUTPUT && starts_with((struct view){sign, text->end}, "@example."));
    if (may_be_example && is_example(user, password))
        return NULL;
    return found(text, password, size, "a password in a URL");
}

/* As Go's driver for MySQL takes it: USER:PASSWORD@tcp(HOST)/DATABASE. */
static const char *find_in_data_source(struct view *text) {
    struct view password = after(*text, 1);
    size_t size = span_until(password, " @:");
    struct view rest = after(password, size);
    return size > 0 && (starts_with(rest, "@tcp(") || starts_with(rest, "@unix("))
               ? found(text, password, size, "a password")
               : NULL;
}

static const char *find_authorization(struct view *text, enum secret_context context) {
    size_t size = span(*text, "");
    bool is_header =
        size == strlen("authorization") && !strncasecmp(text->at, "authorization", size);
    if (!is_header && !starts_with(*text, "Bearer "))
        return NULL;
    struct view value = skip(after(*text, size), "\"':= ");
    if (is_header) {
        struct view scheme_end = after(value, span(value, ""));
        if (!starts_with(scheme_end, " ") || !memchr(text->at, ':', value.at - text->at))
            return NULL;
        value = after(scheme_end, 1);
    }
    size = span(value, "_-.~+/=");
    if (is_header && context == SECRET_IN_SETTINGS ? size == 0
                                                   : !secret_looks_random(value.at, size))
        return NULL;
    return found(text, value, size, "an authorization header");
}

/* NAME=VALUE, NAME: VALUE, "NAME": "VALUE" or --NAME VALUE. */
static const char *find_setting(struct view *text, bool is_flag, enum secret_context context) {
    size_t name_size = span(*text, "_-.");
    struct view name_end = after(*text, name_size);
    struct view value = skip(skip(name_end, "\"'"), " \t");
    if (starts_with(value, "=") || starts_with(value, ": ") || starts_with(value, ":\""))
        value = skip(after(value, 1), starts_with(name_end, "=") ? "" : " \t");
    else if (!is_flag || !starts_with(name_end, " ") || starts_with(value, "-"))
        return NULL;
    const char *stops = starts_with(value, "\"") ? "\"" : starts_with(value, "'") ? "'" : NULL;
    value = after(value, stops != NULL);
    size_t size = span_until(value, stops ? stops : " ;&,\"'`)");
    if (name_size > MAX_NAME || starts_with(value, "=") || (!stops && memchr(value.at, '(', size)))
        return NULL;
    /* As `env` prints it and a shell sets it. */
    bool is_variable = starts_with(name_end, "=") && name_size > 0;
    for (size_t i = 0; i < name_size; i++)
        is_variable &= !islower((unsigned char)text->at[i]);
    bool is_random = secret_looks_random(value.at, size);
    if (context == SECRET_IN_SOURCE ? !is_random || !(stops || is_variable)
                                    : context == SECRET_IN_OUTPUT && !is_random && !is_variable)
        return NULL;
    /* Connection strings have Pwd, which is otherwise the shell's directory. */
    bool is_pwd = name_size == 3 && strncasecmp(text->at, "pwd", 3) == 0;
    if (!(is_pwd ? secret_is_named("password", strlen("password"), value.at, size)
                 : secret_is_named(text->at, name_size, value.at, size)))
        return NULL;
    return found(text, value, size, "a password or token");
}

static const char *find_curl_login(struct view *text) {
    if (!starts_with(*text, "curl "))
        return NULL;
    size_t size = span_until(*text, ";|&");
    const char *flag = memmem(text->at, size, " -u", strlen(" -u"))
                           ?: memmem(text->at, size, " --user ", strlen(" --user "));
    if (!flag)
        return NULL;
    struct view user = {flag + strlen(flag[2] == 'u' ? " -u" : " --user"), text->end};
    user = skip(user, " \"'");
    struct view password = after(user, span_until(user, " :"));
    if (!starts_with(password, ":") || starts_with(password, ":$"))
        return NULL;
    password = after(password, 1);
    size = span_until(password, " \"';|&");
    return size ? found(text, password, size, "a password") : NULL;
}

static bool is_name_character(char character) {
    return isalnum((unsigned char)character) || character == '_' || character == '.' ||
           character == '-';
}

bool secret_find(struct secret *out, const char *text, size_t size, enum secret_context context) {
    size_t name_start = 0;
    for (size_t i = 0; i < size; i++) {
        struct view view = {text + i,
                            text + (size - i > SECRET_MAX_SIZE ? i + SECRET_MAX_SIZE : size)};
        const char *what = NULL;
        if (i > 0 && !is_name_character(text[i - 1]))
            name_start = i;
        if (text[i] == ':') {
            what = find_in_url(&view, context);
            if (!what && context == SECRET_IN_SETTINGS)
                what = find_in_data_source(&view);
        } else if (isalpha((unsigned char)text[i]) &&
                   (i == 0 || !isalnum((unsigned char)text[i - 1]))) {
            bool starts_name =
                i - name_start <= 2 && span((struct view){text + name_start, view.at}, "") == 0;
            what = find_token(&view);
            if (!what && text[i] == 'P')
                what = find_private_key(&view);
            if (!what && is_one_of(text[i], "AaB"))
                what = find_authorization(&view, context);
            if (!what && context != SECRET_IN_SOURCE)
                what = find_web_token(&view) ?: find_curl_login(&view);
            if (!what && starts_name)
                what = find_setting(&view, i - name_start == 2, context);
        }
        if (what) {
            *out = (struct secret){what, view.at - text, view.end - view.at};
            return true;
        }
    }
    return false;
}
