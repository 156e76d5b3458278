search_needs = [judge_dep, meson.get_compiler('c').find_library('m')]
search_dep = declare_dependency(
  link_with: static_library(
    'search',
    'causes.c',
    'narrow.c',
    'places.c',
    'search.c',
    'strategy.c',
    'trial.c',
    'workers.c',
    dependencies: search_needs,
  ),
  dependencies: search_needs,
)
