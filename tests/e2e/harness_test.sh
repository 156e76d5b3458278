#!/bin/bash
# The other black-box tests can fail: lib.sh notices what Bash lets pass.
# shellcheck source=tests/e2e/lib.sh
# shellcheck disable=SC2016 # the inner test expands them
. "$(dirname "$0")/lib.sh"

# each_is VERDICT BODY...: a case with each body gets "ok" or "not ok".
each_is() {
    local verdict=$1 number=0 body
    shift
    {
        printf '. %q\n' "$TOP/tests/e2e/lib.sh"
        for body; do
            printf 'test_%d() {\n%s\n}\n' $((number += 1)) "$body"
        done
        echo run_tests
    } >inner.sh
    ONLY='' BUILD=$BUILD bash inner.sh >out
    # Plain grep, since `same` and `has` are on trial.
    [ "$(grep -c "^$verdict [0-9]" out)" = $# ] || { cat inner.sh out && exit 1; }
}

test_a_failure_in_a_substitution_fails_the_case() {
    each_is 'not ok' \
        'same "$(rewind show nothing)" ""' \
        'same "$(rewind show nothing | wc -l)" 0' \
        'same "$(rewind show nothing)" "$(rewind show nothing)"' \
        'same "$(fingerprint)" "$(fingerprint)"' \
        'same "$(echo "$(rewind show nothing)")" ""' \
        'same "$(false; echo fine)" fine' \
        'expect 0 echo "$(rewind show nothing)"' \
        'local id=$(rewind show nothing)' \
        'for id in $(rewind show nothing); do false; done' \
        ': "$(same a b)"' \
        'lacks <(rewind show nothing) .' \
        'lacks - . <<<"$(rewind show nothing)"' \
        'diff <(rewind show nothing) <(rewind show nothing)' \
        'while read -r _; do false; done < <(rewind show nothing)' \
        'insist why [ "$(rewind show nothing)" != x ]' \
        'insist why [ a != a ]' \
        'lacks no-such-file .' \
        'echo a >file; lacks file a' \
        'echo a >file; has file b'
}

test_a_failure_that_is_handled_does_not() {
    each_is ok \
        'same "$(rewind show nothing || echo refused)" refused' \
        'id=$(rewind show nothing) || id=none' \
        'rewind show nothing >out & wait $! || same $? 125' \
        'has <(seq 100000) "^1$"' \
        'same "$(env --default-signal=PIPE yes | head -n 1)" y' \
        'insist why [ a != b ]' \
        'lacks <(seq 3) 4'
}

run_tests
