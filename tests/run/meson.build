foreach name : ['fields', 'inspect', 'record']
  program = executable(name + '_test', name + '_test.c', dependencies: [support_dep, run_dep])
  test(name, program, suite: 'run', kwargs: cmocka)
endforeach

bisect_test = executable('bisect_test', 'bisect_test.c', dependencies: [machine_fixture_dep, run_dep])
test('bisect', bisect_test, suite: 'run', depends: machine_fixture_files, kwargs: cmocka)
