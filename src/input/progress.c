#include "input/progress.h"

#include <errno.h>

enum { REPORT_INTERVAL = 4 << 20 };

bool progress_add(struct progress *progress, uint64_t bytes, struct error *err) {
    progress->bytes += bytes;
    if (!progress->listener.report || progress->bytes - progress->reported < REPORT_INTERVAL)
        return true;
    progress->reported = progress->bytes;
    if (progress->listener.report(progress->listener.context, progress->bytes))
        return true;
    error_set(err, "interrupted");
    err->code = ECANCELED;
    return false;
}
