#include "tests/run/spec_fixture.h"

#include "input/root.h"
#include "store/blob.h"

static struct error err;

static void put_blob(const struct store *store, struct machine_bytes bytes, struct digest *id) {
    assert_ok(blob_put(store, bytes.data, bytes.size, id, &err), &err);
}

void fixture_spec(struct run_spec *spec, const struct store *store, const char *const *command) {
    AUTO_ROOT_IMAGE struct root_image root = {0};
    put_file("root.erofs", fixture_image(false).data, fixture_image(false).size);
    struct root_source source = {"root.erofs", .use = ROOT_MAIN};
    assert_ok(root_prepare(&root, "home", &source, (struct progress_listener){0}, &err), &err);
    spec_init(spec, 0);
    spec->memory = FIXTURE_MEMORY;
    spec->root = root.digest;
    put_blob(store, fixture_kernel(), &spec->kernel);
    put_blob(store, fixture_init(), &spec->init);
    for (; *command; command++)
        string_list_add(&spec->arguments, *command);
}
