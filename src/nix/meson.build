nix_needs = [run_dep, dependency('jansson')]
nix_dep = declare_dependency(
  link_with: static_library(
    'nix',
    'attributes.c',
    'builder.c',
    'contents.c',
    'derivation.c',
    'extract.c',
    'graph.c',
    'hash.c',
    'host.c',
    'inherit.c',
    'narinfo.c',
    'release.c',
    'sandbox.c',
    'support.c',
    'tool.c',
    dependencies: nix_needs,
  ),
  dependencies: nix_needs,
)
