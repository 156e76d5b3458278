/* Judges a .rwd file, which anyone may have made. A run's id is worked out from its inputs and a
 * file's name from its contents, so the file has no way to claim either. */
#include "run/share.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define NO_ENTRY SIZE_MAX

static bool is_kind(const struct rwd_entry *entry, const char *kind) {
    return strcmp(entry->kind, kind) == 0;
}

static bool append(void *buffer, const void *data, size_t size, struct error *err UNUSED) {
    buffer_append(buffer, data, size);
    return true;
}

static bool follows(const struct run_record *record, const struct run_record *previous) {
    struct digest parent;
    return record_parent(record, &parent) ? previous && digest_equal(&parent, &previous->id)
                                          : !previous;
}

static bool take_run(struct parcel *parcel, size_t index, struct error *err) {
    struct lineage *lineage = &parcel->lineage;
    AUTO_BUFFER struct buffer text = {0};
    struct run_record *record = NULL;
    if (parcel->archive.entries[index].size > SHARE_MAX_RECORD_BYTES)
        return error_set(err, "it is oversized: a record is over the limit of %d bytes",
                         SHARE_MAX_RECORD_BYTES);
    if (!rwd_extract(&parcel->archive, index, "record", append, &text, err) ||
        !lineage_extend(lineage, &text, &record, err))
        return false;
    if (!record_parse(record, text.data, text.size, err))
        return error_wrap(err, "its record cannot be read");
    /* No path of the sender's may be taken for one of this machine's. */
    *record->root_name = '\0';
    record->trace_only = !(parcel->archive.header.flags & RWD_REPLAYABLE);
    return follows(record, lineage->count > 1 ? record - 1 : NULL) ||
           error_set(err, "its runs are not one run and all of its ancestors, in order");
}

static bool take_runs(struct parcel *parcel, struct error *err) {
    for (size_t i = 0; i < parcel->archive.header.entry_count; i++)
        if (is_kind(&parcel->archive.entries[i], SHARE_KIND_RUN) && !take_run(parcel, i, err))
            return false;
    return parcel->lineage.count > 0 || error_set(err, "it holds no run");
}

static bool take_bookmarks(struct parcel *parcel, size_t index, struct error *err) {
    AUTO_BUFFER struct buffer text = {0};
    AUTO_BOOKMARKS struct bookmarks list = {0};
    if (parcel->archive.entries[index].size > BOOKMARKS_MAX_SIZE)
        return error_set(err, "it is oversized: its bookmarks are over the limit of %d bytes",
                         BOOKMARKS_MAX_SIZE);
    if (!rwd_extract(&parcel->archive, index, "bookmarks", append, &text, err))
        return false;
    if (!bookmarks_parse(&list, text.data, text.size, err)) {
        parcel->skipped++;
        return err->code == ENOTSUP || error_wrap(err, "its bookmarks cannot be read");
    }
    for (size_t i = 0; i < parcel->lineage.count; i++) {
        if (parcel->bookmarks[i].count || !digest_equal(&list.run, &parcel->lineage.runs[i].id))
            continue;
        parcel->bookmarks[i] = list;
        list = (struct bookmarks){0};
        return true;
    }
    return error_set(err, "it holds bookmarks that belong to none of its runs");
}

static bool place_file(struct parcel *parcel, size_t index, struct error *err) {
    const struct rwd_entry *entry = &parcel->archive.entries[index];
    if (is_kind(entry, SHARE_KIND_BOOKMARKS))
        return take_bookmarks(parcel, index, err);
    if (is_kind(entry, SHARE_KIND_CONTENTS)) {
        bool is_first = parcel->cargo.entry == 0;
        parcel->cargo.entry = index + 1;
        return is_first || error_set(err, "it holds its host files twice");
    }
    for (size_t i = 0; i < parcel->lineage.file_count; i++) {
        const struct need *file = &parcel->lineage.files[i];
        if (parcel->entry_of_file[i] != NO_ENTRY || !is_kind(entry, lineage_kind_of(file)) ||
            !digest_equal(&entry->content, &file->digest))
            continue;
        parcel->entry_of_file[i] = index;
        return entry->size <= file->max_size ||
               error_set(err, "it is oversized: its %s is over the limit of %" PRIu64 " bytes",
                         file->what, file->max_size);
    }
    if (entry->flags & RWD_ENTRY_OPTIONAL) {
        parcel->skipped++;
        return true;
    }
    if (is_kind(entry, SHARE_KIND_BLOB) || is_kind(entry, SHARE_KIND_IMAGE))
        error_set(err, "it holds a file that none of its runs is known to need");
    else
        error_set(err, "it holds an entry of the unknown kind '%s'", entry->kind);
    return error_hint(err, "a newer release of Rewind may have made it");
}

static bool place_files(struct parcel *parcel, struct error *err) {
    struct lineage *lineage = &parcel->lineage;
    lineage_list_files(lineage, parcel->archive.header.flags & RWD_REPLAYABLE);
    parcel->bookmarks = memory_new(lineage->count, sizeof *parcel->bookmarks);
    parcel->entry_of_file = memory_new(lineage->file_count, sizeof *parcel->entry_of_file);
    for (size_t i = 0; i < lineage->file_count; i++)
        parcel->entry_of_file[i] = NO_ENTRY;
    for (size_t i = 0; i < parcel->archive.header.entry_count; i++)
        if (!is_kind(&parcel->archive.entries[i], SHARE_KIND_RUN) && !place_file(parcel, i, err))
            return false;
    for (size_t i = 0; i < lineage->file_count; i++)
        if (parcel->entry_of_file[i] == NO_ENTRY)
            return error_set(err, "it lacks the %s that its run names", lineage->files[i].what);
    return true;
}

static const char *name_entry(const struct parcel *parcel, size_t index) {
    for (size_t i = 0; i < parcel->lineage.file_count; i++)
        if (parcel->entry_of_file[i] == index)
            return parcel->lineage.files[i].what;
    return "optional entry";
}

static bool check_cargo(struct parcel *parcel, struct error *err) {
    for (size_t i = 0; i < parcel->lineage.file_count; i++) {
        const struct need *file = &parcel->lineage.files[i];
        AUTO_BUFFER struct buffer inventory = {0};
        if (file->kind == NEED_INVENTORY &&
            !(rwd_extract(&parcel->archive, parcel->entry_of_file[i], file->what, append,
                          &inventory, err) &&
              host_cargo_add_inventory(&parcel->cargo, &inventory, err)))
            return false;
    }
    return host_cargo_check(&parcel->cargo, &parcel->archive, err);
}

bool parcel_open(struct parcel *out, int fd, struct error *err) {
    *out = (struct parcel){0};
    if (!rwd_open(&out->archive, fd, err) || !take_runs(out, err) || !place_files(out, err))
        return false;
    for (size_t i = 0; i < out->archive.header.entry_count; i++)
        if (!is_kind(&out->archive.entries[i], SHARE_KIND_RUN) && i + 1 != out->cargo.entry &&
            !rwd_extract(&out->archive, i, name_entry(out, i), NULL, NULL, err))
            return false;
    return check_cargo(out, err);
}

void parcel_free(struct parcel *parcel) {
    for (size_t i = 0; parcel->bookmarks && i < parcel->lineage.count; i++)
        bookmarks_free(&parcel->bookmarks[i]);
    free(parcel->bookmarks);
    host_cargo_free(&parcel->cargo);
    rwd_free(&parcel->archive);
    lineage_free(&parcel->lineage);
    free(parcel->entry_of_file);
    *parcel = (struct parcel){0};
}
