# Init's program is also the launcher, and carries the agents. So a stored run has its own.
agent_files = files(
  'python/rewind_agent.py',
  'python/rewind_pytest.py',
  'python/rewind_unittest.py',
  'python/sitecustomize.py',
)

# These are also tested on the host.
runner_parser_sources = files(
  'ctest_output.c',
  'go_output.c',
  'go_symbols.c',
  'gtest_output.c',
  'json_text.c',
  'launch.c',
  'libtest_output.c',
  'program_file.c',
  'tracker.c',
  'words.c',
)

relay_sources = files(
  'cargo.c',
  'child.c',
  'ctest.c',
  'go.c',
  'goroutines.c',
  'gtest.c',
  'relay.c',
)

launcher_sources = runner_parser_sources + relay_sources + files(
  'launcher.c',
  'python.c',
)
launcher_sources += custom_target(
  'agents',
  input: agent_files,
  output: 'agents.S',
  command: [find_program('embed'), '@INPUT@'],
  capture: true,
)
