test('nix', find_program('nix_test.sh'), suite: 'nix', kwargs: with_fake_runner)
test('flake', find_program('flake_test.sh'), suite: 'nix', kwargs: black_box)
test('hello', find_program('hello_test.sh'), suite: ['nix', 'long'], kwargs: black_box)
