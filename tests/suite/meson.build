test('python', find_program('python_test.sh'), suite: ['suite'], kwargs: black_box)
