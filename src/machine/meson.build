machine_needs = [base_dep, engine_dep, trace_dep, xxhash_dep]
machine_dep = declare_dependency(
  link_with: static_library(
    'machine',
    'boot.c',
    'calls.c',
    'holds.c',
    'inspect.c',
    'job.c',
    'machine.c',
    'memory.c',
    'parts.c',
    'probes.c',
    'run.c',
    'schedule.c',
    'snapshot.c',
    'stress.c',
    'threads.c',
    'time_model.c',
    dependencies: machine_needs,
  ),
  dependencies: machine_needs,
)
