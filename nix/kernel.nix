# The guest's kernel, as `kernel` and `kernel.debug`.
{ stdenv, linux_6_12, bc, bison, elfutils, flex, perl, util-linux }:
stdenv.mkDerivation {
  name = "rewind-guest-kernel";
  src = ../guest;
  nativeBuildInputs = [ bc bison flex perl util-linux ];
  buildInputs = [ elfutils ];
  hardeningDisable = [ "all" ];
  dontFixup = true;

  # Nix's compiler finds libelf through the environment, which here holds nothing of the machine's.
  postPatch = ''
    sed -i 's/env -i PATH=/env PATH=/' linux/build
  '';

  buildPhase = ''
    mkdir upstream
    tar -xf ${linux_6_12.src} -C upstream
    patchShebangs upstream/*/scripts upstream/*/tools/objtool
    tar -c -C upstream $(ls upstream) | xz -0 -T0 >linux.tar.xz
    rm -r upstream
    REWIND_KERNEL_SOURCE=$PWD/linux.tar.xz XDG_CACHE_HOME=$PWD/cache bash linux/build kernel
  '';

  installPhase = ''
    install -D -m 644 -t $out kernel kernel.debug
  '';
}
