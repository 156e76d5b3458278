# The NixOS module. Rewind needs no service, device or group, so it only installs.
{ config, lib, pkgs, ... }:
let
  cfg = config.programs.rewind;
in
{
  options.programs.rewind = {
    enable = lib.mkEnableOption "Rewind, which finds the races behind flaky tests";
    kernelSymbols = lib.mkEnableOption "the debug symbols of the kernel of Rewind's guest";
    package = lib.mkOption {
      type = lib.types.package;
      default = pkgs.callPackage ./package.nix { };
      defaultText = lib.literalExpression "pkgs.callPackage ./package.nix { }";
      description = "Rewind, as built from its source or as `lib.fromRelease` gives it.";
    };
  };

  config = lib.mkIf cfg.enable {
    environment.systemPackages = [ cfg.package ];
    environment.variables = lib.mkIf cfg.kernelSymbols {
      REWIND_KERNEL_SYMBOLS = "${cfg.package.kernelSymbols}/kernel.debug";
    };
  };
}
