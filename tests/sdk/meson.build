test('sdk', find_program('sdk_test.sh'), suite: ['e2e', 'sdk'], kwargs: black_box)
test('languages', find_program('languages_test.sh'), suite: ['sdk', 'long'], kwargs: black_box)
