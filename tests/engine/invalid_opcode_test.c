/* What is said about bytes that raise #UD. */
#include "engine/invalid_opcode.h"
#include "tests/engine/opcodes.h"
#include "tests/support/support.h"

#define EXAMPLE(bytes, ...)                                                                        \
    { (const uint8_t *)(bytes), sizeof(bytes) - 1, __VA_ARGS__ }

static void features_have_the_names_that_the_manuals_give(void **state UNUSED) {
    static const struct {
        const uint8_t *bytes;
        size_t size;
        const char *text, *feature;
        enum invalid_reason reason;
        bool new_runs_have_it;
    } examples[] = {
        EXAMPLE("\x62\xf1\x7f\x28\x6f\x07", "vmovdqu8 ymm0, ymmword ptr [rdi]", "AVX512BW",
                INVALID_FEATURE, false),
        EXAMPLE("\xc5\xf8\x92\xc8", "kmovw k1, eax", "AVX512F", INVALID_FEATURE, false),
        EXAMPLE("\x62\xf1", "62 f1", "AVX-512 or APX", INVALID_FEATURE, false),
        EXAMPLE("\xc4\xe2\x75\xdc\xc2", "vaesenc ymm0, ymm1, ymm2", "VAES", INVALID_FEATURE, false),
        EXAMPLE("\x0f\xc7\xf8", "rdseed eax", "RDSEED", INVALID_FEATURE, false),
        EXAMPLE("\xc4\xe2\x71\xdc\xc2", "vaesenc xmm0, xmm1, xmm2", "AES", INVALID_FEATURE, true),
        EXAMPLE("\xc4\xe3\x71\x44\xc2\x00", "vpclmulqdq xmm0, xmm1, xmm2, 0x00", "PCLMULQDQ",
                INVALID_FEATURE, true),
        EXAMPLE("\x66\x0f\x38\xf6\xc1", "adcx eax, ecx", "ADX", INVALID_FEATURE, true),
        EXAMPLE("\xf3\x0f\xae\xc0", "rdfsbase eax", "FSGSBASE", INVALID_FEATURE, true),
        EXAMPLE("\x0f\x0b", "ud2", "", INVALID_TRAP, false),
        EXAMPLE("\x0f\xb9\xc0", "ud1 eax, eax", "", INVALID_TRAP, false),
        EXAMPLE("\x0f\x34", "sysenter", "", INVALID_REFUSED, false),
        EXAMPLE("\xf0\x90", "f0 90", "", INVALID_UNKNOWN, false),
    };
    for (size_t i = 0; i < ARRAY_LENGTH(examples); i++) {
        struct invalid_opcode found =
            invalid_opcode_explain(CPU_MODEL_SOFT_1, examples[i].bytes, examples[i].size);
        assert_string_equal(found.text, examples[i].text);
        assert_string_equal(found.feature, examples[i].feature);
        assert_int_equal(found.reason, examples[i].reason);
        assert_int_equal(found.new_runs_have_it, examples[i].new_runs_have_it);
    }
}

static void only_what_the_model_refuses_is_called_missing(void **state UNUSED) {
    static const uint8_t starts[] = {0x0f, 0x62, 0x66, 0x8f, 0xc4, 0xc5, 0xf3};
    struct random random = random_seeded(0, 0);
    for (uint64_t cases = property_cases(50000); cases; cases--) {
        uint8_t bytes[MAX_INSTRUCTION_BYTES];
        random_fill(&random, bytes, sizeof bytes);
        bytes[0] = starts[random_below(&random, sizeof starts)];
        struct invalid_opcode found =
            invalid_opcode_explain(CPU_MODEL_SOFT, bytes, 1 + random_below(&random, sizeof bytes));
        assert_true(*found.text && !found.new_runs_have_it);
        assert_int_equal(found.reason == INVALID_FEATURE, *found.feature != 0);
        if (found.reason == INVALID_FEATURE || found.reason == INVALID_TRAP)
            assert_int_equal(opcodes_model_decode(bytes).form.kind, KIND_INVALID);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(features_have_the_names_that_the_manuals_give),
        cmocka_unit_test(only_what_the_model_refuses_is_called_missing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
