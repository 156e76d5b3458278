{ stdenv, fixed ? false }:
stdenv.mkDerivation {
  pname = "mylib";
  version = "1.0";
  src = builtins.filterSource (path: type: type == "regular") ./.;
  patches = if fixed then [ ./fix.patch ] else [ ];
  doCheck = true;
  installPhase = ''
    runHook preInstall
    install -D build/pool_test $out/bin/pool_test
    runHook postInstall
  '';
}
