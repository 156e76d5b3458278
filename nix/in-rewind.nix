rewind:

# Each is the option of `rewind nix` with that name. The epoch is fixed, so that the build is pure.
{ epoch ? 1700000000, seed ? 0, schedule ? 0, cores ? null, memory ? null, timeout ? null }:

drv:
let
  inherit (builtins) attrNames concatMap listToAttrs placeholder;

  settings = { inherit epoch seed schedule cores memory timeout; };
  option = name: if settings.${name} == null then [ ] else [ "--${name}=${toString settings.${name}}" ];
  original = drv.drvAttrs or (throw "inRewind takes a derivation as its second argument");
  outputs = original.outputs or [ "out" ];

  wrapped = derivation (original // {
    builder = "${rewind}/ld.so";
    args = [ "--library-path" "${rewind}/lib" "${rewind}/rewind" "nix-builder" ]
      ++ concatMap option (attrNames settings)
      ++ map (name: "--output=${name}=${placeholder name}") outputs
      ++ [ "--" original.builder ] ++ original.args or [ ];
  });

  # What mkDerivation has added, without the means to override it, which would drop the wrapping.
  extras = drv.passthru or { } // (if drv ? meta then { inherit (drv) meta; } else { });
  each = listToAttrs (map (name: { inherit name; value = extras // wrapped.${name} // each; }) outputs);
in
if original ? outputHash then
  throw "inRewind cannot build ${drv.name}: it has a fixed output, and the guest has no network"
else
  each.${drv.outputName}
