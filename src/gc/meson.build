gc_dep = declare_dependency(
  link_with: static_library(
    'gc',
    'collect.c',
    'remove.c',
    'trim.c',
    'verify.c',
    dependencies: run_dep,
  ),
  dependencies: run_dep,
)
