# Init's program is also the launcher, and carries the agents. So a stored run has its own.
agent_files = files(
  'python/rewind_agent.py',
  'python/rewind_pytest.py',
  'python/rewind_unittest.py',
  'python/sitecustomize.py',
)

launcher_sources = files(
  'launch.c',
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
