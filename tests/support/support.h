/* What every unit test needs: cmocka, a scratch directory, files, commands and error checks.
 * Each helper fails the running test if it cannot do its job. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/random.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* A test that runs with a new, empty directory as its working directory, removed afterwards. */
#define SCRATCH_TEST(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)
int scratch_enter(void **state);
int scratch_leave(void **state);

/* These create missing parent directories. */
void put_file(const char *path, const void *data, size_t size);
void put_text(const char *path, const char *text);

/* The caller frees the result, whose data is never NULL. */
struct buffer get_file(const char *path);
void assert_file_holds(const char *path, const char *text);

/* Runs a command with `sh -e`, and demands that it succeeds. */
__attribute__((format(printf, 1, 2))) void shell(const char *format, ...);

/* How many cases a seeded property test tries: `quick`, times $REWIND_TEST_EFFORT if set. */
uint64_t property_cases(uint64_t quick);

/* For fuzzing: flips, overwrites, removes or repeats a few ranges of the bytes. */
void mutate(struct buffer *bytes, struct random *random);

/* `call` follows the convention of base/error.h, and fills the error that `err` points to. */
#define assert_ok(call, err) check_ok((call), (err), __FILE__, __LINE__)
#define assert_fails(call, err, text) check_fails((call), (err), (text), __FILE__, __LINE__)
void check_ok(bool ok, const struct error *err, const char *file, int line);
void check_fails(bool ok, const struct error *err, const char *text, const char *file, int line);

/* cmocka leaves a failed test by longjmp, which its header does not tell the static analyser. */
#ifdef __clang_analyzer__
#include <stdlib.h>
#undef assert_true
#undef assert_non_null
#undef assert_ok
#undef fail
#define assert_true(condition) ((condition) ? (void)0 : abort())
#define assert_non_null(pointer) assert_true((pointer) != NULL)
#define assert_ok(call, err) ((void)(err), assert_true(call))
#define fail() abort()
#endif
