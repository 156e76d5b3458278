test('shard', find_program('shard_test.sh'), suite: 'cluster', kwargs: black_box)

foreach name : ['recipes', 'slurm']
  test(name, find_program(name + '_test.sh'), suite: ['cluster', 'long'], kwargs: black_box)
endforeach
