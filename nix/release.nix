# Rewind from the tarballs of `make packages`, which bring their own libraries.
{ stdenv, tarball, symbols ? throw "give fromRelease the kernel-symbols tarball as `symbols`" }:
let
  unpack = name: src: installPhase: attributes: stdenv.mkDerivation ({
    inherit name src installPhase;
    dontBuild = true;
    # The guest's files are part of every run's id, so nothing may be stripped or patched.
    dontFixup = true;
  } // attributes);
in
unpack "rewind" tarball
  ''
    mkdir $out
    cp -a bin include lib share $out
    rm $out/lib/rewind/uninstall
  ''
  {
    meta.mainProgram = "rewind";
    passthru.kernelSymbols = unpack "rewind-kernel-symbols" symbols
      "install -D -m 644 lib/rewind/guest/kernel.debug $out/kernel.debug"
      { };
  }
