test('links', find_program('links_test.py'), suite: 'docs')

foreach name : ['cases', 'tutorials']
  test(name, find_program(name + '_test.sh'), suite: ['docs', 'long'], kwargs: black_box)
endforeach
