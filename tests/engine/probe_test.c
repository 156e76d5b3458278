/* Everything that real CPUs are known to do differently has one answer in the model, on any host.
 * Stored runs depend on these hashes: if the engine changes one, the model's name must change. */
#include "base/digest.h"
#include "tests/engine/rig.h"
#include "tests/support/support.h"

/* Each instruction is followed by "keep", which pushes the flags. rdi points at random data. */
#define PROBE(name, text)                                                                          \
    ASSEMBLY(name, ".macro keep instruction:vararg; \\instruction; pushf; .endm\n" text            \
                   "\n.purgem keep")

PROBE(logic, "keep and %rax, %rbx; keep or %cx, %dx; keep xor (%rdi), %r8d; keep test %ah, %bl");
PROBE(multiply, "keep mulb %bl; keep mull (%rdi); keep imul %r9; keep imul %r10w, %cx\n"
                "keep imul $77, %r11d, %esi");
PROBE(divide, "keep div %bl; shr $40, %rdx; keep div %r9; cltd; keep idivl (%rdi)");
PROBE(shift, ".irp op, shl, shr, sar, rol, ror, rcl, rcr\n"
             ".irp count, %cl, $0, $1, $2, $8, $9, $16, $17, $31\n"
             ".irp register, al, dx, r9d, rbx\n"
             "mov (%rdi), %\\register; keep \\op \\count, %\\register; push %rax; push %rdx\n"
             ".endr; .endr; .endr");
PROBE(double_shift, ".irp op, shld, shrd; .irp count, %cl, $0, $1, $16, $17, $31\n"
                    "keep \\op \\count, %ax, %bx; keep \\op \\count, %si, (%rdi)\n"
                    "keep \\op \\count, %eax, %r8d; keep \\op \\count, %r9, %rdx\n"
                    ".endr; .endr");
PROBE(bit_scan, "keep bsf %eax, %ebx; keep bsr %rcx, %r8; keep bsf %dx, %si; xor %eax, %eax\n"
                "keep bsf %eax, %ebp; keep bsr %eax, %r9d; keep bsr %ax, %r12w\n"
                "keep lzcnt %r13, %r14; keep tzcnt %r15d, %r10d; keep popcnt %cx, %r11w");
PROBE(bit_test, "keep bt %eax, %ebx; keep bts $5, %r8; and $255, %ecx; keep btc %rcx, (%rdi)\n"
                "keep btr %dx, %si");
PROBE(bit_fields, "keep andn %eax, %ebx, %ecx; keep bextr %rdx, %rsi, %r8\n"
                  "keep blsmsk %r9d, %r10d; keep blsr %r11, %r12; and $31, %edx\n"
                  "keep bzhi %edx, %r13d, %r14d");
PROBE(exchanges, "keep cmpxchg %ebx, %ecx; keep xadd %r8d, %r8d; keep cmpxchg16b (%rdi)\n"
                 "xor %ebx, %ebx; keep cmpxchg16b (%rdi)");
PROBE(odd_encodings, ".byte 0x66, 0x63, 0x87; .long 3 * 4096 + 4094\n" /* MOVSXD of 16 bits */
                     ".byte 0xf3, 0x41, 0x90\n"                        /* PAUSE, not XCHG */
                     ".byte 0x0f, 0x0d, 0xc0\n"                        /* a prefetch of nothing */
                     ".byte 0x66, 0xe9; .long 0\n"                     /* still 32 bits */
                     ".byte 0x66, 0xe8; .long 0\n"
                     ".byte 0xf3, 0x48, 0x0f, 0x1e, 0xcb\n" /* RDSSP, which is a NOP */
                     "push %fs; push %rax; popw %bx; lahf");
PROBE(strings, "lea 64(%rdi), %rsi; and $31, %ecx; cld; keep repe cmpsb; keep repne scasw\n"
               "mov $900, %ecx; keep rep movsq");
PROBE(approximations, "rcpps %xmm0, %xmm1; rsqrtps (%rdi), %xmm2; rcpss %xmm3, %xmm4\n"
                      "vrsqrtss %xmm5, %xmm6, %xmm7; vrcpps %ymm8, %ymm9; vrsqrtps %ymm10, %ymm11");
/* QEMU, on which this also runs, keeps no flag for denormal operands. */
PROBE(dot_products, "push $0x1f80; ldmxcsr (%rsp); dpps $0xff, %xmm0, %xmm1\n"
                    "vdpps $0x7b, %ymm2, %ymm3, %ymm4; dppd $0x33, (%rdi), %xmm5; ldmxcsr (%rsp)");
PROBE(sine, "fsin");
PROBE(cosine, "fcos");
PROBE(sine_and_cosine, "fsincos");
PROBE(tangent, "fptan");
PROBE(angle, "fpatan");
PROBE(power, "f2xm1");
PROBE(logarithms, "fyl2x; fnstsw (%rdi); fyl2xp1");
PROBE(remainders, "fprem; fnstsw (%rdi); fprem1");
PROBE(x87_pointers, "fninit; fld1; fiaddl 8(%rdi); fnstenv (%rdi); data16 fnstenv 32(%rdi)\n"
                    "fxsave 512(%rdi); fnsave 64(%rdi)");
PROBE(saved_state, "fxsave64 1024(%rdi); mov $7, %eax; xor %edx, %edx; fninit; vzeroall\n"
                   "xsave (%rdi); movl $0x21f80, (%rdi); ldmxcsr (%rdi)");
PROBE(masked_faults, "vmaskmovps %ymm0, %ymm1, 3 * 4096 - 16(%rdi)");
PROBE(gather_faults, "vpsrld $17, %ymm1, %ymm1; vpgatherdd %ymm0, (%rdi, %ymm1), %ymm2");
PROBE(identity, ".irp leaf, 0, 1, 2, 4, 7, 11, 13, 0x40000000, 0x80000000, 0x80000001, 0x80000002,"
                "0x80000006, 0x80000007, 0x80000008; .irp subleaf, 0, 1, 2, 3\n"
                "mov $\\leaf, %eax; mov $\\subleaf, %ecx; cpuid\n"
                "push %rax; push %rbx; push %rcx; push %rdx; .endr; .endr\n"
                "xor %ecx, %ecx; xgetbv; smsw %rbx; sgdt (%rdi); lar %si, %si");
PROBE(dead_flags, "add %rax, %rbx; inc %rcx; mov 4 * 4096(%rdi), %al; jo 1f; adc %eax, %eax\n"
                  "1: inc %eax");

PROBE(aes, ".irp op, aesenc, aesenclast, aesdec, aesdeclast\n"
           "\\op %xmm0, %xmm1; \\op 16(%rdi), %xmm9; v\\op %xmm2, %xmm3, %xmm2\n"
           "v\\op 1(%rdi), %xmm10, %xmm10; .endr; aesimc %xmm4, %xmm5; vaesimc 3(%rdi), %xmm11\n"
           "aeskeygenassist $0x1b, %xmm6, %xmm7; keep vaeskeygenassist $0x80, (%rdi), %xmm12");
PROBE(carryless,
      "pclmulqdq $0, %xmm0, %xmm1; pclmulqdq $0xef, 32(%rdi), %xmm8\n"
      "vpclmulqdq $0x10, %xmm2, %xmm3, %xmm4; keep vpclmulqdq $0x11, 5(%rdi), %xmm9, %xmm5");
PROBE(sha, ".irp stage, 0, 1, 2, 0xff; sha1rnds4 $\\stage, (%rdi), %xmm1; .endr\n"
           "sha1nexte %xmm2, %xmm3; sha1msg1 %xmm4, %xmm5; sha1msg2 16(%rdi), %xmm6\n"
           "sha256rnds2 %xmm7, %xmm8; sha256rnds2 %xmm9, %xmm0; sha256msg1 %xmm10, %xmm11\n"
           "keep sha256msg2 32(%rdi), %xmm12");
PROBE(misaligned_sha, "add %rax, %rbx; and $8, %ecx; sha1msg1 (%rdi, %rcx), %xmm0");
PROBE(carry_chains,
      "keep adcx %rax, %rbx; keep adox %ecx, %edx; keep adcx (%rdi), %r8d\n"
      "keep adox %r9, %r10; imul %r11, %rsi; adcx %r11d, %r9d; keep adox 8(%rdi), %r12");
PROBE(bases, "shr $17, %rax; wrfsbase %rax; wrgsbase %edi; rdfsbase %r8d; rdfsbase %r9\n"
             "keep rdgsbase %rbx; mov %gs:8, %rcx; wrgsbase %rdx");

#define FAULTS(name, vector, hash)                                                                 \
    { #name, name, name##_end, VECTOR_##vector, hash }
#define EXPECT(name, hash) FAULTS(name, BREAKPOINT, hash)

struct probe {
    const char *name;
    const uint8_t *code, *end;
    unsigned vector; /* how some of its runs must end */
    const char *hash;
};

static const struct probe common_probes[] = {
    EXPECT(logic, "2ba49283e284df73"),
    EXPECT(multiply, "249cef73dd1de06b"),
    EXPECT(divide, "d16ba2b94ffa6e6d"),
    EXPECT(shift, "09475518873a6ecb"),
    EXPECT(double_shift, "30dd4f21d6d3296d"),
    EXPECT(bit_scan, "00734ef738c60a6e"),
    EXPECT(bit_test, "b5047e1c4113e4b8"),
    EXPECT(bit_fields, "551af019cb3d4f28"),
    EXPECT(exchanges, "8b1053ce6438c4d9"),
    EXPECT(odd_encodings, "da44979313a74f17"),
    EXPECT(strings, "977769b62dbc9953"),
    EXPECT(approximations, "165c03edfdbd296c"),
    EXPECT(dot_products, "4bda0df22be5c0f1"),
    EXPECT(sine, "57382a1aec8bfb51"),
    EXPECT(cosine, "e539701071a07d65"),
    EXPECT(sine_and_cosine, "3a2117540b0ff806"),
    EXPECT(tangent, "5d231b0c2f9f2112"),
    EXPECT(angle, "504db170016a2a20"),
    EXPECT(power, "e846a5e31ff63567"),
    EXPECT(logarithms, "c52a1c37f3e493ee"),
    EXPECT(remainders, "855ff3af6b93b41a"),
    EXPECT(x87_pointers, "ffcb59afff7748d7"),
    FAULTS(saved_state, PROTECTION, "71e4cc359c164ecb"),
    FAULTS(masked_faults, PAGE_FAULT, "ed1103fb45e485de"),
    FAULTS(gather_faults, PAGE_FAULT, "c97442ba5ed7845a"),
    FAULTS(dead_flags, PAGE_FAULT, "f4d367de437eceb8"),
};

static const struct probe first_identity = EXPECT(identity, "e3e8aaf85befd93d");
static const struct probe second_identity = EXPECT(identity, "686193979a2c0cd0");

static const struct probe extension_probes[] = {
    EXPECT(aes, "527e92741f632e23"),
    EXPECT(carryless, "a986a74119c40dc9"),
    EXPECT(sha, "6887c6d74e8625d9"),
    FAULTS(misaligned_sha, PROTECTION, "697f3bb113036150"),
    EXPECT(carry_chains, "bd93eba4b6f27b0a"),
    FAULTS(bases, PROTECTION, "115b0158298beed8"),
};

enum { STATES = 200, HASH_DIGITS = 16 };

static void hash_is_as_recorded(struct rig *rig, const struct probe *probe, uint64_t cr4) {
    struct cpu *cpu = rig_stage(rig, probe->code, probe->end, true);
    cpu->cr4 |= cr4;
    struct random random = random_seeded(0, 0);
    struct hasher hasher;
    hasher_init(&hasher);
    unsigned as_meant = 0;
    for (unsigned i = 0; i < STATES; i++) {
        scene_shuffle(&random, cpu);
        scene_fill(&random, rig->scene.data, 256);
        cpu->general[RDI] = WINDOW_LOW + DATA;
        cpu->general[RSP] = WINDOW_LOW + DATA + WRITABLE_BYTES;
        cpu->x87.control |= X87_EXCEPTIONS;
        x87_normalise(&cpu->x87);
        board_load(rig->plain, &rig->scene);
        board_finish(rig->plain, i % 8 ? WHOLE_RUN : 1, &rig->model);
        hasher_add(&hasher, &rig->model, sizeof rig->model);
        as_meant += rig->model.vector == probe->vector;
    }
    if (as_meant < STATES / 20)
        fail_msg("%s seldom ends as it is meant to", probe->name);
    struct digest digest = hasher_finish(&hasher);
    char hex[DIGEST_HEX_SIZE];
    digest_to_hex(&digest, hex)[HASH_DIGITS] = 0;
    if (strcmp(hex, probe->hash) != 0) {
        fprintf(stderr, "%s gives %s, not %s\n", probe->name, hex, probe->hash);
        rig->failures++;
    }
}

static void the_first_model_gives_its_recorded_hashes(void **state UNUSED) {
    struct rig *rig = rig_open_as(CPU_MODEL_SOFT_1);
    for (size_t i = 0; i < ARRAY_LENGTH(common_probes); i++)
        hash_is_as_recorded(rig, &common_probes[i], 0);
    hash_is_as_recorded(rig, &first_identity, 0);
    rig_close(rig);
}

static void the_second_model_gives_its_recorded_hashes(void **state) {
    for (size_t i = 0; i < ARRAY_LENGTH(common_probes); i++)
        hash_is_as_recorded(*state, &common_probes[i], 0);
    hash_is_as_recorded(*state, &second_identity, 0);
    for (size_t i = 0; i < ARRAY_LENGTH(extension_probes); i++)
        hash_is_as_recorded(*state, &extension_probes[i], CR4_FSGSBASE);
}

ASSEMBLY(allow_bases, "mov %cr4, %rax; bts $16, %rax; mov %rax, %cr4; rdfsbase %rbx");

/* An engine that has the extensions runs the same code first, and in the same process. */
static void the_other_models_refuse_the_extensions(void **state) {
    static const enum cpu_model others[] = {CPU_MODEL_SOFT_1, CPU_MODEL_KVM_INTEL,
                                            CPU_MODEL_KVM_AMD};
    for (size_t i = 0; i < ARRAY_LENGTH(others); i++) {
        struct rig *rig = rig_open_as(others[i]);
        for (size_t j = 0; j < ARRAY_LENGTH(extension_probes); j++) {
            const struct probe *probe = &extension_probes[j];
            struct rig *extended = *state;
            struct cpu *cpu = rig_stage(extended, probe->code, probe->end, true);
            cpu->general[RDI] = WINDOW_LOW + DATA;
            cpu->cr4 |= CR4_FSGSBASE;
            rig_expect(extended, VECTOR_BREAKPOINT);
            rig->scene = extended->scene;
            rig_expect(rig, VECTOR_INVALID_OPCODE);
        }
        RIG_STAGE(rig, allow_bases, false);
        rig_expect(rig, VECTOR_PROTECTION);
        rig_close(rig);
    }
}

static void the_bases_are_out_of_reach_until_the_kernel_allows_them(void **state) {
    RIG_STAGE(*state, bases, true);
    rig_expect(*state, VECTOR_INVALID_OPCODE);
    RIG_STAGE(*state, allow_bases, false)->msr[MSR_FS_BASE] = WINDOW_HIGH;
    assert_int_equal(rig_expect(*state, VECTOR_BREAKPOINT)->general[RBX], WINDOW_HIGH);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_model_gives_its_recorded_hashes),
        RIG_TEST(the_second_model_gives_its_recorded_hashes),
        RIG_TEST(the_other_models_refuse_the_extensions),
        RIG_TEST(the_bases_are_out_of_reach_until_the_kernel_allows_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
