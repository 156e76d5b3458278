/* The crossings between C and translated code. See layout.h. */
#include "engine/soft/layout.h"

#define GENERAL(n) (CONTEXT_GENERAL + 8 * (n))(%r10)
/* The frame, seen from under one return address. */
#define FRAME(offset) (8 + (offset))(%rsp)
#define EACH_VECTOR .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15

        .text

/* void trampoline_enter(struct context *context, const void *code) */
        .globl  trampoline_enter
        .type   trampoline_enter, @function
trampoline_enter:
        .irp    register, rbx, rbp, r12, r13, r14, r15
        push    %\register
        .endr
        sub     $FRAME_BYTES, %rsp
        mov     %rdi, FRAME_CONTEXT(%rsp)
        mov     %rsi, %rax
        call    .Lresume
        ud2
        .size   trampoline_enter, . - trampoline_enter

/* Translated code calls this, so the return address points at a struct exit_site. dispatch_exit() says
 * where to go on, or NULL to return from trampoline_enter(). Calls and returns stay paired, which
 * keeps the guest's own returns predicted. */
        .globl  trampoline_exit
        .type   trampoline_exit, @function
trampoline_exit:
        mov     FRAME(FRAME_CONTEXT), %r10
        mov     %rax, GENERAL(0)
        lahf
        seto    %al
        mov     %eax, CONTEXT_HOST_STATUS(%r10)
        mov     %rcx, GENERAL(1)
        mov     %rdx, GENERAL(2)
        mov     %rbx, GENERAL(3)
        mov     %r8, GENERAL(4)
        mov     %rbp, GENERAL(5)
        mov     %rsi, GENERAL(6)
        mov     %rdi, GENERAL(7)
        .irp    n, 8, 9, 10, 11
        mov     FRAME(FRAME_SPILLED + 8 * (\n - 8)), %rax
        mov     %rax, GENERAL(\n)
        .endr
        .irp    n, 12, 13, 14, 15
        mov     %r\n, GENERAL(\n)
        .endr
        mov     %r9, CONTEXT_COUNTER(%r10)
        mov     %r11, CONTEXT_POINTER(%r10)
        mov     FRAME(FRAME_STATUS), %eax
        mov     %eax, CONTEXT_STATUS(%r10)
        EACH_VECTOR
        vmovdqa %ymm\n, (CONTEXT_VECTOR + 32 * \n)(%r10)
        .endr
        vzeroupper

        mov     CONTEXT_ENGINE(%r10), %rdi
        mov     (%rsp), %rsi
        sub     $8, %rsp
        call    dispatch_exit@PLT
        add     $8, %rsp
        test    %rax, %rax
        jz      .Lfinish

.Lresume:
        mov     %rax, (%rsp)
        mov     FRAME(FRAME_CONTEXT), %r10
        /* SSE code is slow on Intel CPUs once the upper halves have been loaded, even with 0. */
        vpxor   %xmm0, %xmm0, %xmm0
        EACH_VECTOR
        vpor    (CONTEXT_VECTOR + 32 * \n + 16)(%r10), %xmm0, %xmm0
        .endr
        vptest  %xmm0, %xmm0
        jnz     .Lwhole_vectors
        EACH_VECTOR
        vmovdqa (CONTEXT_VECTOR + 32 * \n)(%r10), %xmm\n
        .endr
.Lgeneral:
        mov     CONTEXT_STATUS(%r10), %eax
        mov     %eax, FRAME(FRAME_STATUS)
        .irp    n, 8, 9, 10, 11
        mov     GENERAL(\n), %rax
        mov     %rax, FRAME(FRAME_SPILLED + 8 * (\n - 8))
        .endr
        mov     GENERAL(0), %rax
        mov     GENERAL(1), %rcx
        mov     GENERAL(2), %rdx
        mov     GENERAL(3), %rbx
        mov     GENERAL(4), %r8
        mov     GENERAL(5), %rbp
        mov     GENERAL(6), %rsi
        mov     GENERAL(7), %rdi
        .irp    n, 12, 13, 14, 15
        mov     GENERAL(\n), %r\n
        .endr
        mov     CONTEXT_COUNTER(%r10), %r9
        mov     CONTEXT_POINTER(%r10), %r11
        ret

.Lwhole_vectors:
        EACH_VECTOR
        vmovdqa (CONTEXT_VECTOR + 32 * \n)(%r10), %ymm\n
        .endr
        jmp     .Lgeneral

.Lfinish:
        add     $(8 + FRAME_BYTES), %rsp
        .irp    register, r15, r14, r13, r12, rbp, rbx
        pop     %\register
        .endr
        ret
        .size   trampoline_exit, . - trampoline_exit

        .section .note.GNU-stack, "", @progbits
