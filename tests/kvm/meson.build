workload = executable(
  'workload',
  'workload.c',
  dependencies: dependency('threads'),
  override_options: ['optimization=1', 'b_sanitize=none', 'b_coverage=false'],
)

test('absent', find_program('absent_test.sh'), suite: 'kvm', kwargs: black_box)
test(
  'kvm',
  find_program('kvm_test.sh'),
  suite: ['kvm', 'long'],
  kwargs: black_box + {'depends': [black_box['depends'], workload]},
)
