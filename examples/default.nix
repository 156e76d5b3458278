{ pkgs ? import <nixpkgs> { } }:
{
  inherit (pkgs) hello;
  mylib = pkgs.callPackage ./mylib { };
  mylib-fixed = pkgs.callPackage ./mylib { fixed = true; };
}
