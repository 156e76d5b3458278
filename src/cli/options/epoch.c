#include "cli/options/epoch.h"

#include "input/dates.h"

#include <stdlib.h>

static void set_zone(const char *zone) {
    if (zone)
        setenv("TZ", zone, true);
    else
        unsetenv("TZ");
    tzset();
}

uint64_t epoch_default(const char *zone) {
    const char *setting = getenv("TZ");
    AUTO_FREE char *own = setting ? memory_copy_string(setting) : NULL;
    time_t now = time(NULL);
    struct tm local = {0};
    set_zone(zone);
    localtime_r(&now, &local);
    set_zone(own);
    return dates_default_epoch((uint64_t)now, local.tm_gmtoff);
}

bool epoch_backdates(const struct arguments *arguments) {
    return !arguments_has(arguments, "epoch") || arguments_has(arguments, "backdate");
}
