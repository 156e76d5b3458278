judge_needs = [run_dep, dependency('expat')]
judge_dep = declare_dependency(
  link_with: static_library(
    'judge',
    'assertions.c',
    'ending.c',
    'files.c',
    'findings.c',
    'glob.c',
    'junit.c',
    'junit_cases.c',
    'junit_reader.c',
    'output.c',
    'processes.c',
    'properties.c',
    'script.c',
    'script_line.c',
    'test_runners.c',
    'test_watch.c',
    'tests.c',
    'verdict.c',
    'verdict_counts.c',
    'writers.c',
    # Later releases of Expat deprecate the only way that earlier ones have to give a line's number.
    c_args: '-Wno-deprecated-declarations',
    dependencies: judge_needs,
  ),
  dependencies: judge_needs,
)
