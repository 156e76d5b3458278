test('races', find_program('races_test.sh'), suite: 'races', kwargs: black_box)
test('postgres', find_program('postgres_test.sh'), suite: ['races', 'long'], kwargs: black_box)
