# As much of nixpkgs as the examples use, on the tools that ../make-tools puts into the store.
_:
let
  path = "/nix/store/00000000000000000000000000000000-debian-tools";
  tools = builtins.appendContext path { ${path}.path = true; };

  pkgs = rec {
    callPackage = file: overrides:
      let package = import file;
      in package (builtins.intersectAttrs (builtins.functionArgs package) pkgs // overrides);

    stdenv.mkDerivation = attributes:
      derivation ({
        name = "${attributes.pname}-${attributes.version}";
        system = "x86_64-linux";
        builder = "${tools}/bin/bash";
        args = [ "-e" ./setup.sh ];
        inherit tools;
      } // builtins.removeAttrs attributes [ "meta" "passthru" ]) // attributes.passthru or { };

    # The test that builds it puts the source here.
    hello = stdenv.mkDerivation {
      name = "hello";
      src = ./hello.tar.gz;
      doCheck = true;
    };

    greeter = stdenv.mkDerivation {
      name = "greeter";
      buildPhase = ''echo 'int puts(const char *); int main() { puts("greetings"); }' | cc -xc -'';
      installPhase = "install -D a.out $out/bin/greet";
    };
  };
in
pkgs
