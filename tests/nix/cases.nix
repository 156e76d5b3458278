# Derivations that need nothing but BusyBox as /bin/sh, unless they use `probe`. Most write down what
# they were given, so that their hashes match Nix's only if that was the same.
let
  make = name: script: attributes:
    derivation ({
      inherit name;
      system = "x86_64-linux";
      builder = "/bin/sh";
      args = [ "-ec" script ];
    } // attributes);
  phase = name: ''echo '@nix {"action":"setPhase","phase":"${name}"}' >&$NIX_LOG_FD'';
  dump = ''tr '\0' '\n' </proc/1/environ; tr '\0' '\n' </proc/1/cmdline; ls -A /build'';
  plain = name: make name "echo >$out";
in
rec {
  library = make "library" "mkdir $out; echo library >$out/file; ln -s $out $dev; echo >$doc" {
    outputs = [ "out" "dev" "doc" ];
  };
  middle = make "middle" "echo ${library.dev} ${builtins.toFile "note" "a note"} >$out" { };

  sandbox = make "sandbox" ''
    exec >$out
    ${dump}
    echo $$; id -u; id -g; umask; hostname; pwd; ulimit -c
    cat /etc/passwd /etc/group /etc/hosts /proc/self/personality
    ls -A / /etc /bin /dev /dev/pts /dev/shm /tmp /nix/store
    for name in fd stdin stdout stderr ptmx; do readlink /dev/$name; done
    stat -c '%n %a %u %g' /build
    stat -c '%n %a %Y' ${library} ${library}/file ${middle}
    stat -c '%n %a' /tmp /nix/store /dev/null
    ls /proc/1/fd/0 /proc/1/fd/2; readlink /proc/1/fd/0
    [ -t 2 ] && stty -g <&2 && echo opened again >/dev/stderr
    (: </dev/tty) 2>/dev/null || echo no controlling terminal
    grep -E '^(NoNewPrivs|Seccomp|CapEff|SigBlk):' /proc/self/status
    ip -4 -o address | awk '{ print $2, $4 }'
    touch file; chmod u+s file 2>&1 || true; chmod g+s file 2>&1 || true
    (echo >>${middle}) 2>/dev/null || echo inputs are read-only
  '' { awkward = "a \"b\"\\\n\tc é"; "with space" = 1; "A.b" = true; A = null; TERM = "lost"; HOME = "/kept"; };

  outputs = make "outputs" ''
    mkdir -p $out/bin $out/empty $out/é $lib
    printf '#!/bin/sh\necho %s %s\n' $out $lib >$out/bin/tool; chmod 700 $out/bin/tool
    : >$out/nothing; ln $out/nothing $out/again; echo 1234567 >$out/B; echo 12345678 >$out/a
    chmod 611 $out/a; ln -s nowhere $out/dangling; seq 40000 >$lib/long
    ln -s $out/bin $link; echo ${library} >$file
  '' { outputs = [ "out" "lib" "link" "file" ]; };

  passAsFile = make "passAsFile" ''{ ${dump}; cat $textPath $emptyPath; stat -c %a $textPath; } >$out'' {
    passAsFile = [ "text" "empty" "absent" ];
    text = "goes to ${placeholder "out"}\n";
    empty = "";
  };

  placeholders = make "placeholders" ''{ ${dump}; } >${placeholder "out"}; echo >${placeholder "dev"}'' {
    outputs = [ "out" "dev" ];
    flags = "--prefix=${placeholder "out"} ${placeholder "dev"}${placeholder "dev"} ${placeholder "no"}";
  };

  # Nix 2.8 sets NIX_ATTRS_JSON_FILE and NIX_ATTRS_SH_FILE to places outside the sandbox.
  structured = make "structured" ''
    { ${dump}; cat .attrs.json .attrs.sh; } | sed 's,^\(NIX_ATTRS_.*=\).*/,\1,' >${placeholder "out"}
    echo >${placeholder "dev"}
  '' {
    __structuredAttrs = true;
    outputs = [ "out" "dev" ];
    exportReferencesGraph = { one = [ middle ]; two = [ library middle ]; };
    text = "it's \"é\"\n\\ ${builtins.fromJSON ''"\u001b"''} ${placeholder "dev"}";
    numbers = [ 0 (-7) 4294967298 2.0 ];
    reals = [ 0.1 1.5e-7 123456.0 1.0e20 0.0001 ];
    flags = { yes = true; no = false; nothing = null; "it's" = "x"; };
    nested = { list = [ [ 1 ] { a = [ ]; } ]; };
    none = [ ];
    "not-a-name" = 1;
    "9lives" = 9;
  };

  graph = make "graph" "cat first second >$out" {
    exportReferencesGraph = [ "first" middle "second" "${library}/file" ];
  };

  probe = (import <nixpkgs> { }).stdenv.mkDerivation {
    name = "probe";
    buildPhase = "cc ${./xattrs.c}";
    installPhase = "cp a.out $out";
  };
  xattrs = make "xattrs" "{ ${probe}; ls -A /; } >$out" { };

  # Its log says what a builder can tell of the release of Nix.
  release = make "release" ''
    grep -o '"valid":true' .attrs.json | uniq; ${probe}; echo >${placeholder "out"}
  '' { __structuredAttrs = true; exportReferencesGraph.one = [ middle ]; };

  phases = make "phases" ''
    echo before
    ${phase "buildPhase"}
    echo building; echo '@nixie stays'; echo made >/build/made
    mkdir work; cd work; export FROM_SETUP="it's
    two lines"; export >/build/env-vars
    printf '@nix { "phase" : "checkPhase", ' >&2; echo '"action": "setPhase" }' >&2
    echo checking
    echo '@nix {"action":"msg","level":3,"msg":"no phase"}'
    mkdir $out; echo same >$out/same; head -c 8 /dev/urandom >$out/random
  '' { own = "value"; };

  racy = make "racy" ''
    mkdir $out; echo same >$out/same
    ${phase "buildPhase"}
    echo first >>$out/order & sleep 0.001; echo second >>$out/order; wait
    ${phase "checkPhase"}
    cat $out/same | cat
  '' { };

  failing = make "failing" "echo cannot; exit 3" { };
  lazy = make "lazy" "true" { };
  fifo = make "fifo" "mkdir $out; mkfifo $out/pipe" { };
  noBuilder = plain "noBuilder" { builder = "/bin/nothing"; };
  badInput = plain "badInput" { input = failing; };
  foreign = plain "foreign" { system = "aarch64-linux"; };
  builtin = plain "builtin" { builder = "builtin:buildenv"; };
  kvm = plain "kvm" { requiredSystemFeatures = [ "big-parallel" "kvm" ]; };
  noChroot = plain "noChroot" { __noChroot = true; };
  fixed = plain "fixed" {
    outputHashAlgo = "sha256";
    outputHash = builtins.hashString "sha256" "\n";
  };
  floating = plain "floating" {
    __contentAddressed = true;
    outputHashAlgo = "sha256";
    outputHashMode = "recursive";
  };
  deferred = plain "deferred" { input = floating; };
}
