foreach name : ['fields', 'inspect', 'record']
  program = executable(name + '_test', name + '_test.c', dependencies: [support_dep, run_dep])
  test(name, program, suite: 'run', kwargs: cmocka)
endforeach

foreach name : ['bisect', 'prefix']
  program = executable(
    name + '_test',
    name + '_test.c',
    'spec_fixture.c',
    dependencies: [machine_fixture_dep, run_dep],
  )
  test(name, program, suite: 'run', depends: machine_fixture_files, kwargs: cmocka)
endforeach
