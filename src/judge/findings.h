/* What one run did wrong (findings), and which tests, `sometimes` assertions and file patterns it
 * reached (observations). */
#pragma once

#include "base/u64_map.h"
#include "trace/event.h"

#define FINDING_ASSERTION "assertion"
#define FINDING_TEST "test"          /* a test case of an SDK or of a JUnit report */
#define FINDING_UNTESTED "tests-run" /* the command is there to run tests, and did not */

struct finding {
    const char *property; /* one of those, or a property's name */
    uint64_t key;         /* the same for the same fault in any run */
    char *text;           /* one line, safe to print */
    uint64_t step;
    uint32_t pid, tid; /* or 0 if no one thread did it */
};

enum observation_kind { OBSERVATION_SOMETIMES, OBSERVATION_TEST_CASE, OBSERVATION_PATTERN };

/* Its texts are the guest's bytes. */
struct observation {
    enum observation_kind kind;
    char *suite;    /* or empty */
    char *name;     /* of a pattern: PROPERTY=GLOB */
    bool satisfied; /* a `sometimes` was true at least once, or a pattern matched a file */
    char *failure;  /* of a test case: a line about how it first failed, or NULL */
    bool ended;     /* of an SDK's test case */
};

enum { FINDINGS_MAX = 10000 };

/* Each key is there once, in the order found. A zeroed one is empty. */
struct findings {
    struct finding *items;
    size_t count, capacity;
    struct u64_map by_key; /* one more than the index */
    struct observation *observations;
    size_t observation_count, observation_capacity;
    struct u64_map by_name;
};

/* Does nothing if the key is there already. `event` says when and who, and may be NULL. The text
 * may hold the guest's bytes. */
__attribute__((format(printf, 5, 6))) void findings_add(struct findings *findings,
                                                        const char *property, uint64_t key,
                                                        const struct event *event,
                                                        const char *format, ...);
bool findings_have(const struct findings *findings, uint64_t key);
void findings_free(struct findings *findings);

/* Adds the observation unless it is there. The result is good until the next call. */
struct observation *findings_observe(struct findings *findings, enum observation_kind kind,
                                     const char *suite, const char *name);
void observation_fail(struct observation *observation, const char *how);
uint64_t observation_key(const struct observation *observation);

/* Adds text to a key, but not the numbers, addresses and temporary names in it. */
uint64_t findings_loose_key(uint64_t key, const void *text, size_t size);
