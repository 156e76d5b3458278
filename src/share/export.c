/* Exports a run and its ancestors to a .rwd file. */
#include "share/share.h"

/* What is true only of this home stays here. */
static void format_for_export(const struct run_record *record, struct buffer *text) {
    struct run_record bare = *record;
    bare.root_name = "";
    bare.trace_only = false;
    record_format(&bare, text);
}

bool share_load_lineage(struct lineage *out, const struct store *store, struct digest id,
                        bool replayable, struct error *err) {
    for (bool more = true; more;) {
        AUTO_RECORD struct run_record record = {0};
        AUTO_BUFFER struct buffer text = {0};
        struct run_record *place = NULL;
        if (!record_load(&record, store, &id, err) ||
            (replayable && !needs_check(store, &record, err)))
            return false;
        format_for_export(&record, &text);
        if (!lineage_extend(out, &text, &place, err))
            return false;
        *place = record;
        record = (struct run_record){0};
        more = record_parent(place, &id);
    }
    for (size_t low = 0, high = out->count - 1; low < high; low++, high--) {
        struct run_record newer = out->runs[low];
        out->runs[low] = out->runs[high];
        out->runs[high] = newer;
    }
    lineage_list_files(out, replayable);
    return true;
}

static bool add_record(struct rwd_writer *writer, const struct run_record *record,
                       struct error *err) {
    AUTO_BUFFER struct buffer text = {0};
    struct digest content;
    format_for_export(record, &text);
    return rwd_add(writer, SHARE_KIND_RUN, 0, text.data, text.size, &content, err);
}

static bool add_file(struct rwd_writer *writer, const struct store *store, const struct need *need,
                     struct error *err) {
    AUTO_FREE char *path = need_path(store, need);
    CLEANUP(file_unmap) struct mapped_file file = {0};
    struct digest content;
    return need_map(&file, store, need, err) &&
           rwd_add(writer, lineage_kind_of(need), 0, file.data, file.size, &content, err) &&
           (digest_equal(&content, &need->digest) ||
            error_set(err, "the stored %s is damaged: %s does not match its name", need->what,
                      path));
}

static bool add_bookmarks(struct rwd_writer *writer, const struct store *store,
                          const struct digest *run, struct error *err) {
    AUTO_BOOKMARKS struct bookmarks list;
    AUTO_BUFFER struct buffer text = {0};
    struct digest content;
    if (!bookmarks_load(&list, store, run, err))
        return false;
    bookmarks_format(&list, &text);
    return list.count == 0 || rwd_add(writer, SHARE_KIND_BOOKMARKS, RWD_ENTRY_OPTIONAL, text.data,
                                      text.size, &content, err);
}

bool share_export(struct lineage *out, const struct store *store, const struct digest *run,
                  bool replayable, struct rwd_writer *writer, struct error *err) {
    *out = (struct lineage){0};
    if (!share_load_lineage(out, store, *run, replayable, err))
        return false;
    for (size_t i = 0; i < out->count; i++)
        if (!add_record(writer, &out->runs[i], err))
            return false;
    for (size_t i = 0; i < out->file_count; i++)
        if (!add_file(writer, store, &out->files[i], err))
            return false;
    if (!host_payload_export(writer, store, out->files, out->file_count, err))
        return false;
    for (size_t i = 0; i < out->count; i++)
        if (!add_bookmarks(writer, store, &out->runs[i].id, err))
            return false;
    return rwd_finish(writer, replayable ? RWD_REPLAYABLE : 0, err);
}
