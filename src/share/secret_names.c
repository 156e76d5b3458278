/* A name is judged by its whole words, so that TOKENIZERS and KEYBOARD mean nothing, and together
 * with its value, so that a switch, a count or a path is no secret whatever it is called. */
#include "share/secret_names.h"

#include <ctype.h>
#include <string.h>

enum { MAX_WORDS = 16, MAX_WORD = 32, MAX_COUNT_DIGITS = 4, MIN_RANDOM = 16, MAX_FOLDER = 16 };

/* These also count at the end of a word, as in PGPASSWORD. */
static const char passwords[] = "password passwd passphrase sshpass requirepass";
static const char credentials[] = "secret secrets credential credentials creds apikey accesskey "
                                  "secretkey privatekey accountkey authorization mnemonic";
/* These have other meanings, so they count only as a name's last word, and not as its only one. */
static const char short_passwords[] = "pass pwd pw";
static const char before_other_pass[] = "first second last single multi llvm opt render compiler "
                                        "must should expect expected test tests run old orig "
                                        "original current start";
static const char before_other_token[] =
    "eos bos pad unk sep cls mask stop start end max min per num";
static const char before_secret_key[] =
    "api access private secret signing encryption master license licence deploy ssh auth app "
    "application account client session hmac jwt service admin subscription consumer unseal";
static const char before_other_key[] = "public pub publishable cache sort primary foreign "
                                       "partition idempotency routing project object s3 host gpg";
/* A last word that makes a name one of a setting about a secret. */
static const char settings[] =
    "file files filename path dir directory folder url uri endpoint host port name names id ids "
    "arn type kind mode method format length len size limit count max min ttl timeout expiry "
    "expires expiration lifetime seconds minutes days enabled disabled required helper command "
    "cmd provider backend store manager engine header prefix field env var variable policy "
    "algorithm hasher hashers encryption rounds version region user username scope issuer "
    "audience prompt regex pattern source profile strength level";
/* Under these a random value grants access, even as part of a URL. */
static const char grants[] = "session sessionid sessid webhook webhooks signature";
static const char short_grants[] = "sas sig";
static const char before_other_session[] = "xdg dbus desktop term iterm wt shell atuin";
static const char settings_that_grant[] = "url uri endpoint id header";
static const char revisions[] = "commit sha rev revision ref digest checksum";
static const char switches[] = "0 1 true false yes no on off none null nil auto always never "
                               "default enabled disabled required optional include omit";

struct words {
    char items[MAX_WORDS][MAX_WORD];
    size_t count;
};

/* Words end at punctuation, at digits after three letters, and where camelCase has a capital. Only
 * the last ones are kept. */
static void split(struct words *out, const char *name, size_t size) {
    out->count = 0;
    size_t length = 0;
    for (size_t i = 0; i < size; i++) {
        unsigned char character = name[i];
        bool is_part = isalpha(character) || (isdigit(character) && length > 0 && length < 2);
        if (!is_part || (length > 0 && isupper(character) && islower((unsigned char)name[i - 1])))
            length = 0;
        if (!is_part || length == MAX_WORD - 1)
            continue;
        if (length == 0 && out->count == MAX_WORDS)
            memmove(out->items[0], out->items[1], --out->count * MAX_WORD);
        out->count += length == 0;
        out->items[out->count - 1][length++] = (char)tolower(character);
        out->items[out->count - 1][length] = '\0';
    }
}

static bool matches(const char *list, const char *text, size_t size, bool as_suffix) {
    for (size_t length; *list; list += length + (list[length] == ' ')) {
        length = strcspn(list, " ");
        if ((as_suffix ? length <= size : length == size) &&
            strncasecmp(list, text + size - length, length) == 0)
            return true;
    }
    return false;
}

static bool is_in(const char *list, const char *word) {
    return matches(list, word, strlen(word), false);
}

static bool ends_in(const char *list, const char *word) {
    return matches(list, word, strlen(word), true);
}

static size_t count_of(int (*is_kind)(int), const char *value, size_t size) {
    size_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += is_kind((unsigned char)value[i]) != 0;
    return count;
}

bool secret_looks_random(const char *value, size_t size) {
    size_t changes = 0;
    for (size_t i = 1; i < size; i++) {
        unsigned char before = value[i - 1];
        unsigned char after = value[i];
        changes += (isdigit(before) && isalpha(after)) || (isalpha(before) && isdigit(after)) ||
                   (islower(before) && isupper(after));
    }
    return size >= MIN_RANDOM && changes >= 4 && changes * 8 >= size &&
           count_of(isspace, value, size) == 0 &&
           (count_of(isdigit, value, size) > 0 || changes * 5 >= size);
}

/* Base64 can begin with a slash too, but hardly with a folder's name. */
static bool is_path(const char *value, size_t size) {
    size_t start = 0;
    while (start < size && start < 2 && (value[start] == '.' || value[start] == '~'))
        start++;
    if (start < size && value[start] == '/') {
        const char *end = memchr(value + 1, '/', size - 1);
        size_t length = end ? (size_t)(end - value) : size;
        if (start > 0 || (length <= MAX_FOLDER && count_of(isupper, value, length) <= 1))
            return true;
    }
    return matches(".json .pem .key .txt .yaml .yml .toml .p12 .ini .env", value, size, true);
}

/* Such as $TOKEN, ${{ secrets.TOKEN }}, <password> and ***. A hash like $2b$ is none. */
static bool is_placeholder(const char *value, size_t size) {
    if (size > 1 && value[0] == '$') {
        size_t end = 1;
        while (end < size && (isalnum((unsigned char)value[end]) || value[end] == '_'))
            end++;
        return value[1] == '{' || value[1] == '(' ||
               (end == size && (size == 2 || count_of(islower, value, size) == 0 ||
                                count_of(isupper, value, size) == 0));
    }
    return count_of(isalnum, value, size) == 0 || (value[0] == '<' && value[size - 1] == '>') ||
           (size > 1 && value[0] == '{' && value[1] == '{') ||
           (size > 1 && value[0] == '%' && (value[1] == '(' || size == 2));
}

static bool is_secret_key(const char *before, const char *value, size_t size) {
    if (is_in(before_secret_key, before))
        return true;
    return !is_in(before_other_key, before) && secret_looks_random(value, size);
}

/* A URL's host is no secret, and its words would hide a random part. */
static bool has_random_part(const char *value, size_t size) {
    const char *scheme_end = memmem(value, size, "://", strlen("://"));
    if (!scheme_end)
        return secret_looks_random(value, size);
    const char *host = scheme_end + strlen("://");
    const char *part = host;
    for (const char *at = host; at <= value + size; at++) {
        if (at < value + size && !strchr("/?&=#", *at))
            continue;
        if (matches(revisions, part, at - part, false))
            return false;
        if (part != host && secret_looks_random(part, at - part))
            return true;
        part = at + 1;
    }
    return false;
}

static bool names_grant(const struct words *words) {
    const char *last = words->items[words->count - 1];
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i];
        const char *before = i > 0 ? words->items[i - 1] : "";
        /* 1Password ends the name with an account's, which may be any word. */
        if (is_in("session", word) && is_in("op", before))
            return true;
        if (is_in("session", word) && is_in(before_other_session, before))
            return false;
        if (ends_in(grants, word) || is_in(short_grants, word))
            return !is_in(revisions, last) &&
                   (!is_in(settings, last) || is_in(settings_that_grant, last));
    }
    return false;
}

bool secret_is_named(const char *name, size_t name_size, const char *value, size_t value_size) {
    struct words words;
    split(&words, name, name_size);
    if (words.count == 0 || value_size == 0 || matches(switches, value, value_size, false) ||
        is_path(value, value_size) || is_placeholder(value, value_size))
        return false;
    const char *last = words.items[words.count - 1];
    const char *before = words.count > 1 ? words.items[words.count - 2] : "";
    bool is_number = count_of(isdigit, value, value_size) == value_size;
    if (ends_in(passwords, last) ||
        (*before && is_in(short_passwords, last) && !is_in(before_other_pass, before)))
        return !is_number || value_size > 3;
    if (names_grant(&words) && has_random_part(value, value_size))
        return true;
    bool is_random = secret_looks_random(value, value_size);
    if ((is_random && is_in("secret", before) && is_in("id", last)) ||
        (!*before && is_in("pass", last) && !is_number && count_of(isdigit, value, value_size)))
        return true;
    if ((is_number && value_size <= MAX_COUNT_DIGITS) || is_in(settings, last))
        return false;
    if (ends_in("token", last))
        return !is_in(before_other_token, before);
    if (is_in("key keys", last) && is_secret_key(before, value, value_size))
        return true;
    if (is_in("auth", last) && (is_random || count_of(isalpha, value, value_size) < value_size))
        return is_random || memchr(value, ':', value_size) || value[value_size - 1] == '=';
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        if (ends_in(passwords, word) || ends_in(credentials, word) ||
            (is_random && is_in("token tokens pat jwt bearer cookie salt pass", word)) ||
            (is_random && i > 0 && is_in("key", word) &&
             is_in(before_secret_key, words.items[i - 1])))
            return true;
    }
    return false;
}
