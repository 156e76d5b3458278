// SPDX-License-Identifier: GPL-2.0
/* The host's own files as a read-only file system, for use under an overlay. The monitor gives one
 * question the same answer for the whole of a run, so whatever is cached stays right. */
#include "platform.h"

#include <linux/backing-dev.h>
#include <linux/exportfs.h>
#include <linux/fs.h>
#include <linux/fs_context.h>
#include <linux/pagemap.h>
#include <linux/slab.h>

enum {
    HOST_MAGIC = 0x52574846,
    HANDLE_TYPE = 0x81,
    HANDLE_WORDS = sizeof(u64) / sizeof(u32),
    BLOCK_UNIT = 512,
};

/* No program would give a directory this date. */
static const struct timespec64 undated = {ABI_HOST_UNDATED, 271828183};

struct host_inode {
    struct inode inode;
    u64 key;
    bool opened;
    struct timespec64 date; /* of a directory */
};

static struct host_inode *host_inode(struct inode *inode) {
    return container_of(inode, struct host_inode, inode);
}

static long read_bytes(struct inode *inode, u64 offset, void *data, size_t size) {
    return rewind_call(ABI_CALL_HOST_READ, .arguments = {host_inode(inode)->key, offset},
                       .data = data, .size = size);
}

static int read_folio(struct file *file, struct folio *folio) {
    long error =
        read_bytes(folio->mapping->host, folio_pos(folio), folio_address(folio), folio_size(folio));

    folio_end_read(folio, !error);
    return error;
}

static void read_ahead(struct readahead_control *control) {
    for (struct folio *folio; (folio = readahead_folio(control));)
        read_folio(NULL, folio);
}

static const struct address_space_operations space_operations = {
    .read_folio = read_folio,
    .readahead = read_ahead,
};

/* The host may refuse what the mode allows, and programs expect to hear of that here. */
static int open_file(struct inode *inode, struct file *file) {
    long error = host_inode(inode)->opened ? 0 : read_bytes(inode, 0, NULL, 0);

    host_inode(inode)->opened = !error;
    file->f_mode |= FMODE_CAN_ODIRECT;
    return error;
}

/* Direct reads go through the cache as well. */
static ssize_t read_file(struct kiocb *request, struct iov_iter *to) {
    return filemap_read(request, to, 0);
}

static const struct file_operations file_operations = {
    .open = open_file,
    .llseek = generic_file_llseek,
    .read_iter = read_file,
    .mmap = generic_file_readonly_mmap,
    .splice_read = filemap_splice_read,
};

/* Returns false once the reader has no more room. */
static bool emit_entries(struct dir_context *context, const void *entries, long count) {
    for (; count > 0; count--, context->pos++) {
        const struct abi_host_entry *entry = entries;

        if (!dir_emit(context, entry->name, entry->name_size, ABI_HOST_INODE(entry->key),
                      entry->type))
            return false;
        entries += ABI_HOST_ENTRY_SIZE(entry->name_size);
    }
    return true;
}

static int list_directory(struct file *file, struct dir_context *context) {
    enum { DOTS = 2 };
    u64 key = host_inode(file_inode(file))->key;
    void *entries __free(kfree) = kmalloc(PAGE_SIZE, GFP_KERNEL);
    long count;

    if (!entries)
        return -ENOMEM;
    if (!dir_emit_dots(file, context))
        return 0;
    do {
        count = rewind_call(ABI_CALL_HOST_LIST, .arguments = {key, context->pos - DOTS},
                            .data = entries, .size = PAGE_SIZE);
    } while (count > 0 && emit_entries(context, entries, count));
    return min(count, 0L);
}

static const struct file_operations directory_file_operations = {
    .llseek = generic_file_llseek,
    .read = generic_read_dir,
    .iterate_shared = list_directory,
};

static struct dentry *look_up(struct inode *directory, struct dentry *dentry, unsigned int flags);

static const struct inode_operations directory_operations = {.lookup = look_up};

static int fill_inode(struct inode *inode, const struct abi_host_status *status) {
    struct timespec64 time = {.tv_sec = status->seconds, .tv_nsec = status->nanoseconds};

    if (S_ISDIR(status->mode))
        time = undated;
    inode->i_ino = ABI_HOST_INODE(status->key);
    inode->i_mode = status->mode;
    inode->i_size = status->size;
    inode->i_blocks = DIV_ROUND_UP(status->size, BLOCK_UNIT);
    i_uid_write(inode, status->uid);
    i_gid_write(inode, status->gid);
    set_nlink(inode, status->links);
    inode_set_atime_to_ts(inode, time);
    inode_set_mtime_to_ts(inode, time);
    inode_set_ctime_to_ts(inode, time);
    switch (status->mode & S_IFMT) {
    case S_IFREG:
        inode->i_fop = &file_operations;
        inode->i_mapping->a_ops = &space_operations;
        mapping_set_folio_order_range(inode->i_mapping, 0, get_order(ABI_MAX_DATA));
        return 0;
    case S_IFDIR:
        host_inode(inode)->date = time;
        inode->i_op = &directory_operations;
        inode->i_fop = &directory_file_operations;
        return 0;
    case S_IFLNK:
        inode->i_op = &simple_symlink_inode_operations;
        inode->i_link = kzalloc(status->size + 1, GFP_KERNEL);
        return inode->i_link ? read_bytes(inode, 0, inode->i_link, status->size) : -ENOMEM;
    default:
        init_special_inode(inode, inode->i_mode, 0);
        return 0;
    }
}

static int has_key(struct inode *inode, void *key) {
    return host_inode(inode)->key == *(u64 *)key;
}

static int set_key(struct inode *inode, void *key) {
    host_inode(inode)->key = *(u64 *)key;
    return 0;
}

/* Without a name, it finds the file that has the key itself. */
static struct inode *find_inode(struct super_block *super, u64 key, const struct qstr *name) {
    struct abi_host_look *look __free(kfree) = kzalloc(sizeof(*look), GFP_KERNEL);
    struct inode *inode;
    long error;

    if (!look)
        return ERR_PTR(-ENOMEM);
    if (name && name->len >= sizeof(look->name))
        return ERR_PTR(-ENAMETOOLONG);
    if (name)
        memcpy(look->name, name->name, name->len);
    error =
        rewind_call(ABI_CALL_HOST_LOOK, .arguments = {key}, .data = look, .size = sizeof(*look));
    if (error)
        return ERR_PTR(error);

    inode = iget5_locked(super, look->status.key, has_key, set_key, &look->status.key);
    if (!inode)
        return ERR_PTR(-ENOMEM);
    if (!(inode->i_state & I_NEW))
        return inode;
    error = fill_inode(inode, &look->status);
    if (error) {
        iget_failed(inode);
        return ERR_PTR(error);
    }
    unlock_new_inode(inode);
    return inode;
}

static bool is_undated(struct timespec64 time) {
    return timespec64_equal(&time, &undated);
}

/* The overlay copies a directory's times when anything below it is written. So the inode stays
 * undated, and the date takes the place of whichever times the guest has not set since. */
void rewind_date_directory(struct inode *lower, struct kstat *status, u32 wanted) {
    struct timespec64 *times[] = {&status->atime, &status->mtime, &status->ctime};
    struct host_inode *directory;

    if (!lower || lower->i_sb->s_magic != HOST_MAGIC || is_global_init(current) ||
        !(wanted & (STATX_ATIME | STATX_MTIME | STATX_CTIME)) || !is_undated(status->mtime))
        return;
    directory = host_inode(lower);
    if (is_undated(directory->date)) {
        struct abi_host_look look = {};

        if (!rewind_call(ABI_CALL_HOST_LOOK, .arguments = {directory->key, true}, .data = &look,
                         .size = sizeof(look)))
            directory->date = (struct timespec64){look.status.seconds, look.status.nanoseconds};
    }
    for (int i = 0; i < ARRAY_SIZE(times); i++)
        if (is_undated(*times[i]))
            *times[i] = directory->date;
}

static struct dentry *look_up(struct inode *directory, struct dentry *dentry, unsigned int flags) {
    struct inode *inode = find_inode(directory->i_sb, host_inode(directory)->key, &dentry->d_name);

    return d_splice_alias(inode == ERR_PTR(-ENOENT) ? NULL : inode, dentry);
}

/* The overlay needs handles to keep a written file's inode number, and its hard links together. */
static int encode_handle(struct inode *inode, u32 *handle, int *words, struct inode *parent) {
    bool fits = *words >= HANDLE_WORDS;

    *words = HANDLE_WORDS;
    if (!fits)
        return FILEID_INVALID;
    memcpy(handle, &host_inode(inode)->key, sizeof(u64));
    return HANDLE_TYPE;
}

static struct dentry *decode_handle(struct super_block *super, struct fid *handle, int words,
                                    int type) {
    u64 key;

    if (type != HANDLE_TYPE || words < HANDLE_WORDS)
        return NULL;
    memcpy(&key, handle->raw, sizeof(key));
    return d_obtain_alias(find_inode(super, key, NULL));
}

static const struct export_operations export_operations = {
    .encode_fh = encode_handle,
    .fh_to_dentry = decode_handle,
};

static struct kmem_cache *inodes;

static void construct_inode(void *object) {
    inode_init_once(object);
}

static struct inode *allocate_inode(struct super_block *super) {
    struct host_inode *made = alloc_inode_sb(super, inodes, GFP_KERNEL);

    if (!made)
        return NULL;
    made->opened = false;
    return &made->inode;
}

static void free_inode(struct inode *inode) {
    if (S_ISLNK(inode->i_mode))
        kfree(inode->i_link);
    kmem_cache_free(inodes, host_inode(inode));
}

static const struct super_operations super_operations = {
    .alloc_inode = allocate_inode,
    .free_inode = free_inode,
    .statfs = simple_statfs,
};

static int fill_super(struct super_block *super, struct fs_context *context) {
    struct inode *root;
    /* Without a device of its own nothing would be read ahead. */
    int error = super_setup_bdi(super);

    if (error)
        return error;
    super->s_flags |= SB_RDONLY | SB_NOATIME;
    super->s_magic = HOST_MAGIC;
    super->s_blocksize = PAGE_SIZE;
    super->s_blocksize_bits = PAGE_SHIFT;
    super->s_maxbytes = MAX_LFS_FILESIZE;
    super->s_time_gran = 1;
    super->s_op = &super_operations;
    super->s_export_op = &export_operations;
    root = find_inode(super, ABI_HOST_ROOT_KEY, NULL);
    if (IS_ERR(root))
        return PTR_ERR(root);
    super->s_root = d_make_root(root);
    return super->s_root ? 0 : -ENOMEM;
}

static int get_tree(struct fs_context *context) {
    return get_tree_nodev(context, fill_super);
}

static const struct fs_context_operations context_operations = {.get_tree = get_tree};

/* Mounted by a job that has an image for its root, it would make calls that have no answer. */
static int start_mount(struct fs_context *context) {
    context->ops = &context_operations;
    return is_global_init(current) ? 0 : -EPERM;
}

static struct file_system_type type = {
    .name = ABI_HOST_FILE_SYSTEM,
    .init_fs_context = start_mount,
    .kill_sb = kill_anon_super,
};

static int __init add_file_system(void) {
    inodes = kmem_cache_create("host_inode", sizeof(struct host_inode), 0,
                               SLAB_RECLAIM_ACCOUNT | SLAB_PANIC, construct_inode);
    return register_filesystem(&type);
}
fs_initcall(add_file_system);
