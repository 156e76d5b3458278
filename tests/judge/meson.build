judge_test = executable('judge_test', 'judge_test.c', dependencies: [support_dep, judge_dep])
test('judge', judge_test, suite: 'judge', kwargs: cmocka)

black_box = {
  'protocol': 'tap',
  'timeout': 600,
  'depends': [rewind, racy_programs, tricks],
  'env': {'BUILD': meson.project_build_root()},
}

foreach name : ['properties', 'report']
  test(name, find_program(name + '_test.sh'), suite: ['e2e', 'judge'], kwargs: black_box)
endforeach
