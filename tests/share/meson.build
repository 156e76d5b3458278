foreach name : ['archive', 'secrets']
  program = executable(name + '_test', name + '_test.c', dependencies: [support_dep, share_dep])
  test(name, program, suite: 'share', kwargs: cmocka)
endforeach
