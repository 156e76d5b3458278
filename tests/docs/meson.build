foreach name : ['cases', 'tutorials']
  test(name, find_program(name + '_test.sh'), suite: ['docs', 'long'], kwargs: black_box)
endforeach
