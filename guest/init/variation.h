/* Hands a variation to the kernel, having found its date in the time zone of the job. */
#pragma once

#include "job.h"

void variation_apply(const struct guest_job *job, const struct abi_variation *variation);
