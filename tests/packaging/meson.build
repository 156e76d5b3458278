foreach name : ['completion', 'install', 'setup']
  test(name, find_program(name + '_test.sh'), suite: 'packaging', kwargs: black_box)
endforeach

foreach name : ['clone', 'packages']
  test(name, find_program(name + '_test.sh'), suite: ['packaging', 'long'], kwargs: black_box)
endforeach

test(
  'fresh',
  find_program('fresh_test.sh'),
  suite: ['packaging', 'long'],
  is_parallel: false,
  kwargs: black_box,
)
