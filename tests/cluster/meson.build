test('shard', find_program('shard_test.sh'), suite: 'cluster', kwargs: black_box)
test('suite_shard', find_program('suite_shard_test.sh'), suite: 'cluster', kwargs: with_fake_runner)

test(
  'suite_read',
  executable('suite_read_test', 'suite_read_test.c', dependencies: [support_dep, cluster_dep]),
  suite: 'cluster',
  kwargs: cmocka + {'env': cmocka['env'] + {'SAMPLE': meson.current_source_dir() / 'suite-format-1.json'}},
)

foreach name : ['recipes', 'slurm']
  test(name, find_program(name + '_test.sh'), suite: ['cluster', 'long'], kwargs: with_fake_runner)
endforeach
