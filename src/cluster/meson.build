cluster_needs = [
  report_dep,
  share_dep,
  version_dep,
]
cluster_dep = declare_dependency(
  link_with: static_library(
    'cluster',
    'array.c',
    'dispatch.c',
    'exchange.c',
    'member.c',
    'merge.c',
    'shard_read.c',
    'shard_result.c',
    'shard_set.c',
    'slurm.c',
    'slurm_script.c',
    'suite_merge.c',
    'suite_shard.c',
    'suite_shard_read.c',
    dependencies: cluster_needs,
  ),
  dependencies: cluster_needs,
)
