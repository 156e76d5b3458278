debug_needs = [run_dep]
debug_dep = declare_dependency(
  link_with: static_library(
    'debug',
    'checkpoints.c',
    'guest.c',
    'guest_areas.c',
    'guest_files.c',
    'guest_tasks.c',
    'timeline.c',
    dependencies: debug_needs,
  ),
  dependencies: debug_needs,
)
