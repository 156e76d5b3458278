foreach name : ['blob', 'keyframes', 'names', 'pages', 'store', 'sweep']
  program = executable(name + '_test', name + '_test.c', dependencies: [support_dep, store_dep])
  test(name, program, suite: 'store', kwargs: cmocka)
endforeach
