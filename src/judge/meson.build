judge_needs = [run_dep]
judge_dep = declare_dependency(
  link_with: static_library(
    'judge',
    'census.c',
    'ending.c',
    'findings.c',
    'verdict.c',
    dependencies: judge_needs,
  ),
  dependencies: judge_needs,
)
