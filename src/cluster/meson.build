cluster_needs = [share_dep]
cluster_dep = declare_dependency(
  link_with: static_library(
    'cluster',
    'array.c',
    'exchange.c',
    'slurm.c',
    dependencies: cluster_needs,
  ),
  dependencies: cluster_needs,
)
