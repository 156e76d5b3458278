foreach name : ['calls', 'hook', 'job_plan', 'observer', 'schedule', 'snapshot']
  program = executable(name + '_test', name + '_test.c', dependencies: machine_fixture_dep)
  test(name, program, suite: 'machine', depends: machine_fixture_files, kwargs: cmocka)
endforeach
