text_test = executable('regression_text_test', 'text_test.c', dependencies: [support_dep, regression_dep])
test('text', text_test, suite: 'regression', kwargs: cmocka)
test('against', find_program('against_test.sh'), suite: ['e2e', 'regression'], kwargs: with_fake_runner)
test('rebuilds', find_program('rebuilds_test.sh'), suite: ['regression', 'long'], kwargs: black_box)
