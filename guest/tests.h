/* SPDX-License-Identifier: MIT */
/* The contract between the monitor and the agents, which report a test runner's tests from inside
 * the guest. docs/internals/runners.md describes it in full.
 *
 * In a job with ABI_JOB_AGENTS, the kernel starts the launcher in place of each program, and the
 * launcher gives a runner its agent. An agent writes marks to the device, each of five fields with
 * tabs between them: ABI_TEST_MARK, a kind, a value, a place and a name. It reads the device to
 * learn which tests to run. */
#pragma once

#define ABI_TEST_MARK "rewind-test/1"

/* Where init puts the agents' files. */
#define ABI_AGENTS_FOLDER "/dev/rewind-agents"
