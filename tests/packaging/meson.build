foreach name : ['completion', 'install']
  test(name, find_program(name + '_test.sh'), suite: 'packaging', kwargs: black_box)
endforeach

foreach name : ['clone', 'packages']
  test(name, find_program(name + '_test.sh'), suite: ['packaging', 'long'], kwargs: black_box)
endforeach
