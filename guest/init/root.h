/* Makes the job's files: each image under a writable overlay, and what any program expects. */
#pragma once

#include "job.h"

void root_enter(const struct guest_job *job);
