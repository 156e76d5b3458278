foreach name : ['access', 'blame', 'gdb', 'languages', 'where']
  test(name, find_program(name + '_test.sh'), suite: 'debug', kwargs: black_box)
endforeach
