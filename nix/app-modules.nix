# What `npm ci --omit=dev` would give the app, fetched by the hashes in its lock file.
{ stdenv, fetchurl }:
let
  inherit (builtins) attrNames concatStringsSep elem filter fromJSON head match readFile;
  locked = (fromJSON (readFile ../app/package-lock.json)).packages;

  wanted = folder:
    let package = locked.${folder};
    in folder != "" && !(package.dev or false)
      && elem "linux" (package.os or [ "linux" ]) && elem "x64" (package.cpu or [ "x64" ]);

  unpack = folder:
    let
      inherit (locked.${folder}) version integrity;
      name = head (match ".*node_modules/(.*)" folder);
      tarball = fetchurl {
        url = "https://registry.npmjs.org/${name}/-/${baseNameOf name}-${version}.tgz";
        hash = integrity;
      };
    in
    "mkdir -p $out/${folder} && tar -xf ${tarball} -C $out/${folder} --strip-components 1";
in
stdenv.mkDerivation {
  name = "rewind-app-modules";
  dontUnpack = true;
  dontBuild = true;
  dontFixup = true;
  installPhase = ''
    ${concatStringsSep "\n" (map unpack (filter wanted (attrNames locked)))}
    mkdir $out/node_modules/.bin
    ln -s ../vite/bin/vite.js $out/node_modules/.bin/vite
    cp ${../app/package-lock.json} $out/node_modules/.installed
  '';
}
