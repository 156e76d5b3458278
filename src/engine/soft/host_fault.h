/* Exceptions that the host's CPU raises while running a guest's instruction: division, misaligned
 * vectors, unmasked floating-point errors. Each becomes a precise fault in the guest. Any other
 * signal of those kinds goes to whatever handled it before. */
#pragma once

struct soft;

/* Also unblocks those signals in this thread, and so in the threads that it makes. */
void host_fault_install(void);

/* Says which engine this thread is running, or NULL. */
void host_fault_attach(struct soft *engine);
