judge_needs = [run_dep, dependency('expat')]
judge_dep = declare_dependency(
  link_with: static_library(
    'judge',
    'assertions.c',
    'built.c',
    'census.c',
    'ending.c',
    'files.c',
    'findings.c',
    'glob.c',
    'junit.c',
    'junit_reader.c',
    'output.c',
    'processes.c',
    'properties.c',
    'script.c',
    'verdict.c',
    'writers.c',
    dependencies: judge_needs,
  ),
  dependencies: judge_needs,
)
