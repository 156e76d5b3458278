test('races', find_program('races_test.sh'), suite: 'races', kwargs: black_box)
