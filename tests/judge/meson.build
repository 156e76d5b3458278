judge_test = executable('judge_test', 'judge_test.c', dependencies: [support_dep, judge_dep])
test('judge', judge_test, suite: 'judge', kwargs: cmocka)

foreach name : ['properties', 'report']
  test(name, find_program(name + '_test.sh'), suite: ['e2e', 'judge'], kwargs: black_box)
endforeach
