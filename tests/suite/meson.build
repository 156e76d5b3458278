test('python', find_program('python_test.sh'), suite: ['suite'], kwargs: black_box)

test('core', find_program('core_test.sh'), suite: ['suite'], kwargs: with_fake_runner)
