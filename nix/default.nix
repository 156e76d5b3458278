# `rewind` is a folder that scripts/bundle has made: `make bundle` leaves one in build/bundle.
{ rewind ? ../build/bundle }:
{
  # The same derivation, with its builder running in Rewind's machine inside Nix's sandbox.
  inRewind = import ./in-rewind.nix rewind;
}
