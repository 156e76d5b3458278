#include "input/download.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define LIBRARY "libcurl.so.4"
#define SECURE_PREFIX "https:"

enum { MAX_REDIRECTS = 20, CONNECT_SECONDS = 30, STALL_SECONDS = 60 };
/* S3 gives the first for a missing file in a bucket that may not be listed. */
enum { HTTP_FORBIDDEN = 403, HTTP_NOT_FOUND = 404 };

struct curl {
    CURL *(*init)(void);
    CURLcode (*set)(CURL *handle, CURLoption option, ...);
    CURLcode (*perform)(CURL *handle);
    void (*cleanup)(CURL *handle);
    const char *(*describe)(CURLcode code);
    CURLcode (*ask)(CURL *handle, CURLINFO what, ...);
};

/* It stays loaded, as its TLS library requires. */
static bool load(struct curl *curl, struct error *err) {
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (library)
        *curl = (struct curl){
            dlsym(library, "curl_easy_init"),     dlsym(library, "curl_easy_setopt"),
            dlsym(library, "curl_easy_perform"),  dlsym(library, "curl_easy_cleanup"),
            dlsym(library, "curl_easy_strerror"), dlsym(library, "curl_easy_getinfo"),
        };
    if (library && curl->init && curl->set && curl->perform && curl->cleanup && curl->describe &&
        curl->ask)
        return true;
    error_set(err, "cannot load " LIBRARY ": %s", dlerror());
    error_hint(err, "install libcurl4, or download the file some other way");
    return false;
}

struct transfer {
    download_sink *sink;
    void *context;
    struct error *err;
    bool refused; /* by the sink */
};

static size_t receive(char *data, size_t size, size_t count, void *context) {
    struct transfer *transfer = context;
    transfer->refused = !transfer->sink(transfer->context, data, size * count, transfer->err);
    return transfer->refused ? 0 : size * count;
}

/* Without the first two, a server could redirect to a file of this machine. */
static bool configure(const struct curl *curl, CURL *handle, const char *url) {
    bool secure = strncasecmp(url, SECURE_PREFIX, strlen(SECURE_PREFIX)) == 0;
    const char *protocols = secure ? "https" : "http,https";
    const char *certificates = getenv("CURL_CA_BUNDLE");
    if (!certificates)
        certificates = getenv("SSL_CERT_FILE");
    return curl->set(handle, CURLOPT_PROTOCOLS_STR, protocols) == CURLE_OK &&
           curl->set(handle, CURLOPT_REDIR_PROTOCOLS_STR, protocols) == CURLE_OK &&
           curl->set(handle, CURLOPT_URL, url) == CURLE_OK &&
           curl->set(handle, CURLOPT_FOLLOWLOCATION, 1L) == CURLE_OK &&
           curl->set(handle, CURLOPT_MAXREDIRS, (long)MAX_REDIRECTS) == CURLE_OK &&
           curl->set(handle, CURLOPT_FAILONERROR, 1L) == CURLE_OK &&
           curl->set(handle, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS) == CURLE_OK &&
           curl->set(handle, CURLOPT_LOW_SPEED_LIMIT, 1L) == CURLE_OK &&
           curl->set(handle, CURLOPT_LOW_SPEED_TIME, (long)STALL_SECONDS) == CURLE_OK &&
           curl->set(handle, CURLOPT_USERAGENT, "rewind") == CURLE_OK &&
           (!certificates || curl->set(handle, CURLOPT_CAINFO, certificates) == CURLE_OK);
}

bool download(const char *url, download_sink *sink, void *context, struct error *err) {
    struct curl curl;
    if (!load(&curl, err))
        return false;
    CURL *handle = curl.init();
    if (!handle || !configure(&curl, handle, url)) {
        curl.cleanup(handle);
        return error_set(err, "cannot set up libcurl, which must be version 7.85 or later");
    }
    struct transfer transfer = {sink, context, err, false};
    char detail[CURL_ERROR_SIZE] = "";
    curl.set(handle, CURLOPT_ERRORBUFFER, detail);
    curl.set(handle, CURLOPT_WRITEFUNCTION, receive);
    curl.set(handle, CURLOPT_WRITEDATA, &transfer);
    CURLcode code = curl.perform(handle);
    if (code != CURLE_OK && !transfer.refused)
        error_set(err, "the download failed: %s", *detail ? detail : curl.describe(code));
    long answer = 0;
    curl.ask(handle, CURLINFO_RESPONSE_CODE, &answer);
    if (code == CURLE_HTTP_RETURNED_ERROR && (answer == HTTP_NOT_FOUND || answer == HTTP_FORBIDDEN))
        err->code = ENOENT;
    curl.cleanup(handle);
    return code == CURLE_OK;
}
