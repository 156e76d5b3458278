# Only xxHash's header is used.
xxhash_dep = dependency('libxxhash').partial_dependency(compile_args: true, includes: true)
store_needs = [
  base_dep,
  xxhash_dep,
  dependency('libzstd'),
  dependency('threads'),
]
store_dep = declare_dependency(
  link_with: static_library(
    'store',
    'blob.c',
    'claim.c',
    'keyframes.c',
    'names.c',
    'owner.c',
    'pack.c',
    'page_sweep.c',
    'page_tree.c',
    'pages.c',
    'presence.c',
    'remake.c',
    'rwd_read.c',
    'rwd_write.c',
    'store.c',
    dependencies: store_needs,
  ),
  dependencies: store_needs,
)
