{
  description = "Examples for `rewind nix` and `rewind check`, and inRewind";

  outputs = { self, nixpkgs }: {
    packages.x86_64-linux = import ./examples { pkgs = nixpkgs.legacyPackages.x86_64-linux; };
    lib.withRewind = rewind: import ./nix { inherit rewind; };
  };
}
