foreach name : ['causes', 'conflicts', 'undirected']
  program = executable(name + '_test', name + '_test.c', dependencies: [support_dep, search_dep])
  test(name, program, suite: 'search', kwargs: cmocka)
endforeach
show_history = executable('show_history', 'show_history.c', dependencies: search_dep)
