// SPDX-License-Identifier: GPL-2.0
/* Lists directories in another order, whatever their file system.
 *
 * A listing is read whole when a program starts on it, and kept until the program rewinds or closes
 * it. So an entry that is there throughout comes exactly once, whatever else is made or removed. */
#include "platform.h"

#include <linux/file.h>
#include <linux/fs.h>
#include <linux/fsnotify.h>
#include <linux/magic.h>
#include <linux/siphash.h>
#include <linux/slab.h>
#include <linux/sort.h>
#include <linux/xarray.h>

/* Entry N is at this position plus N, which is far from any that a file system gives. */
#define FIRST_POSITION (1LL << 40)

struct entry {
    u64 key, inode;
    u16 size;
    u8 type;
    char name[] __aligned(SIPHASH_ALIGNMENT);
};

struct listing {
    struct dir_context context;
    struct entry **entries;
    size_t count, capacity;
    int error;
};

static DEFINE_XARRAY(listings);

static unsigned long index_of(const struct file *file) {
    return __pa(file) / sizeof(*file);
}

static void free_listing(struct listing *listing) {
    if (!listing)
        return;
    for (size_t i = 0; i < listing->count; i++)
        kfree(listing->entries[i]);
    kvfree(listing->entries);
    kfree(listing);
}

void rewind_forget_listing(const struct file *file) {
    free_listing(xa_erase(&listings, index_of(file)));
}

static bool make_room(struct listing *listing) {
    size_t capacity = 2 * listing->capacity + 16;
    struct entry **entries;

    if (listing->count < listing->capacity)
        return true;
    entries = kvrealloc(listing->entries, capacity * sizeof(*entries), GFP_KERNEL);
    if (!entries)
        return false;
    listing->entries = entries;
    listing->capacity = capacity;
    return true;
}

static bool add_entry(struct dir_context *context, const char *name, int size, loff_t position,
                      u64 inode, unsigned int type) {
    struct listing *listing = container_of(context, struct listing, context);
    struct entry *entry =
        make_room(listing) ? kmalloc(sizeof(*entry) + size + 1, GFP_KERNEL) : NULL;

    if (!entry) {
        listing->error = -ENOMEM;
        return false;
    }
    *entry = (struct entry){.inode = inode, .size = size, .type = type};
    memcpy(entry->name, name, size);
    entry->name[size] = '\0';
    if (rewind_dir_order > ABI_ORDER_DESCENDING)
        entry->key = siphash(entry->name, size, &(siphash_key_t){{rewind_dir_order}});
    listing->entries[listing->count++] = entry;
    return true;
}

static int compare_entries(const void *first, const void *second) {
    const struct entry *a = *(const struct entry **)first, *b = *(const struct entry **)second;

    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return rewind_dir_order == ABI_ORDER_DESCENDING ? strcmp(b->name, a->name)
                                                    : strcmp(a->name, b->name);
}

/* Through a file of its own, as a file system may keep its place in the program's. */
static int read_entries(struct listing *listing, const struct file *file) {
    struct file *own =
        dentry_open(&file->f_path, O_RDONLY | O_DIRECTORY | __FMODE_NONOTIFY, file->f_cred);
    size_t before;
    int error;

    if (IS_ERR(own))
        return PTR_ERR(own);
    do {
        before = listing->count;
        error = iterate_dir(own, &listing->context) ?: listing->error;
    } while (!error && listing->count > before);
    fput(own);
    return error;
}

static struct listing *make_listing(const struct file *file) {
    struct listing *listing = kzalloc(sizeof(*listing), GFP_KERNEL);
    int error;

    if (!listing)
        return ERR_PTR(-ENOMEM);
    listing->context.actor = add_entry;
    rewind_forget_listing(file);
    error = read_entries(listing, file)
                ?: xa_err(xa_store(&listings, index_of(file), listing, GFP_KERNEL));
    if (error) {
        free_listing(listing);
        return ERR_PTR(error);
    }
    sort(listing->entries, listing->count, sizeof(*listing->entries), compare_entries, NULL);
    return listing;
}

/* /proc lists numbers in order on every machine. */
static bool is_reordered(const struct file *file) {
    return rewind_in_job(current) && file->f_op->iterate_shared &&
           file_inode(file)->i_sb->s_magic != PROC_SUPER_MAGIC;
}

static bool is_ours(loff_t position) {
    return position >= FIRST_POSITION && position < 2 * FIRST_POSITION;
}

int rewind_list_reordered(struct file *file, struct dir_context *context) {
    struct listing *listing = xa_load(&listings, index_of(file));
    size_t next = file->f_pos ? file->f_pos - FIRST_POSITION : 0;

    /* One that was under way when the order changed goes on as it began. */
    if (!is_reordered(file) || (file->f_pos && !is_ours(file->f_pos)))
        return iterate_dir(file, context);
    if (IS_DEADDIR(file_inode(file)))
        return -ENOENT;
    if (!listing || !file->f_pos)
        listing = make_listing(file);
    if (IS_ERR(listing))
        return PTR_ERR(listing);
    for (;; next++) {
        const struct entry *entry = next < listing->count ? listing->entries[next] : NULL;

        context->pos = FIRST_POSITION + next;
        if (!entry || !dir_emit(context, entry->name, entry->size, entry->inode, entry->type))
            break;
    }
    file->f_pos = context->pos;
    fsnotify_access(file);
    return 0;
}

loff_t rewind_seek_reordered(struct file *file, loff_t offset, int whence) {
    loff_t wanted = whence == SEEK_CUR ? file->f_pos + offset : offset;

    if (!is_reordered(file) || whence > SEEK_CUR || !is_ours(wanted))
        return vfs_llseek(file, offset, whence);
    file->f_pos = wanted;
    return wanted;
}
