test('python', find_program('python_test.sh'), suite: ['suite'], kwargs: black_box)

fake_runner = executable('fake_runner', 'fake_runner.c', kwargs: guest_program)
with_fake_runner = black_box + {'depends': black_box['depends'] + [fake_runner]}
test('core', find_program('core_test.sh'), suite: ['suite'], kwargs: with_fake_runner)
