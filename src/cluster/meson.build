cluster_dep = declare_dependency(
  link_with: static_library('cluster', 'array.c', 'exchange.c', 'slurm.c', dependencies: run_dep),
  dependencies: run_dep,
)
