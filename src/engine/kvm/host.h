/* Whether this machine has KVM for us. Nothing here opens the device. */
#pragma once

#include "base/error.h"
#include "engine/cpu_model.h"

#define KVM_DEVICE "/dev/kvm"

/* Gives the model that this machine's CPU runs, or fails and says what to do about it. */
bool kvm_host_model(enum cpu_model *out, struct error *err);
/* Fails unless that is this one. */
bool kvm_host_check(enum cpu_model model, struct error *err);
