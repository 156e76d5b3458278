# Evaluates the flake with a placeholder for each package of nixpkgs that is asked for, and with as
# much of the module system as the module uses. Nothing here can be built.
{ settings ? { } }:
let
  inherit (builtins) functionArgs mapAttrs;

  stdenv.mkDerivation = attributes: attributes.passthru or { } // derivation ({
    name = "${attributes.pname}-${attributes.version}";
    system = "x86_64-linux";
    builder = "/nixpkgs/bash";
  } // removeAttrs attributes [ "meta" "passthru" ]);
  named = name: { outPath = "/nixpkgs/${name}"; src = "/nixpkgs/${name}.tar.xz"; override = _: named name; };
  pkgs = {
    stdenv = stdenv // { cc.libc = named "libc" // { static = named "libc-static"; }; };
    pkgsStatic.busybox = named "busybox";
    fetchurl = { url, hash }: url;
    inherit lib;
    callPackage = file: overrides:
      let
        package = import file;
        wanted = functionArgs package;
        optional = builtins.filter (name: wanted.${name}) (builtins.attrNames wanted);
      in
      package (mapAttrs (name: _: pkgs.${name} or (named name)) (removeAttrs wanted optional) // overrides);
  };
  lib = {
    makeLibraryPath = toString;
    mkEnableOption = _: { default = false; };
    mkOption = option: option;
    mkIf = condition: value: if condition then value else { };
  };

  flake = (import ../../flake.nix).outputs {
    self = flake;
    nixpkgs.legacyPackages.x86_64-linux = pkgs;
  };
  package = flake.packages.x86_64-linux.default;
  module = import flake.nixosModules.default {
    inherit lib pkgs;
    config.programs.rewind = mapAttrs (_: option: option.default) module.options.programs.rewind // settings;
  };
in
{
  package = {
    inherit (package) name drvPath;
    source = builtins.readDir package.src;
    modules = (pkgs.callPackage ../../nix/app-modules.nix { }).installPhase;
  };
  system = module.config;
}
