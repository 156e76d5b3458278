{
  description = "Rewind, a deterministic Linux VM that finds the races behind flaky tests";

  inputs.nixpkgs.url = "github:NixOS/nixpkgs/nixos-25.05";

  outputs = { self, nixpkgs }:
    let
      pkgs = nixpkgs.legacyPackages.x86_64-linux;
      rewind = pkgs.callPackage ./nix/package.nix { };
    in
    {
      packages.x86_64-linux = import ./examples { inherit pkgs; } // {
        inherit rewind;
        default = rewind;
        kernel-symbols = rewind.kernelSymbols;
      };
      nixosModules.default = ./nix/module.nix;
      lib.fromRelease = pkgs.callPackage ./nix/release.nix;
      lib.withRewind = rewind: import ./nix { inherit rewind; };
    };
}
