#!/bin/bash
# What a guest sees of the host's own files, and what a run's id depends on.
# shellcheck disable=SC2016 # the guest's shell expands them
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/e2e/host_lib.sh
. "$(dirname "$0")/host_lib.sh"

test_a_command_starts_as_it_would_here() {
    mkdir project other
    echo mounted >other/file
    HOME=/some/home CFLAGS=-O3 LC_TIME=C MY_TOKEN=hush expect 0 script \
        'pwd; id -u; id -g; id -G | tr " " "\n" | sort -nu; cat /mnt/here/file
         echo "$HOME $PATH $CFLAGS $LC_TIME ${MY_TOKEN-unset} $A"' --mount other:/mnt/here -e A=1
    same "$(xargs <out)" "$(pwd -P) $(id -u) $(id -g) $(id -G | tr ' ' '\n' | sort -nu | xargs)\
 mounted /some/home $PATH -O3 C unset 1"
    chmod 755 .
    expect 0 on_host --cwd "$PWD/project" --user 12:34 -- sh -c 'echo "$PWD $(id -u) $(id -G)"'
    same "$(cat out)" "$PWD/project 12 34"
}

test_writes_never_reach_the_host() {
    mkdir -p project/sub
    echo old | tee project/{a,b,sub/c} >/dev/null
    local before
    before=$(find project -printf '%p %s %m %T@\n')
    expect 0 script 'cd project; before=$(stat -c %i a); echo new >>a; chmod 600 a; rm b; mv sub top
        echo made >d; [ "$(stat -c %i a)" = "$before" ]; cat a top/c d; ls'
    same "$(xargs <out)" "old new old made a d top"
    same "$(find project -printf '%p %s %m %T@\n')" "$before"
}

test_the_id_covers_what_was_read_and_nothing_else() {
    mkdir listed
    touch read statted unread listed/a
    local text='cat read; stat statted; ls -i listed; [ -e missing ] || true' id
    expect 0 script "$text"
    id=$(last_id)
    fingerprint | grep -v recorded >before
    same "$(for path in read statted listed missing unread listed/a; do access_of $path; done | xargs)" \
        "read seen listed absent seen"

    # Other inodes, another home, and other things around them.
    cp -a read copy && mv copy read
    echo more | tee unread new >/dev/null
    REWIND_HOME=$PWD/other-home
    expect 0 script "$text" --stress 3
    fingerprint | grep -v recorded | diff before -

    for change in 'echo x >copy; touch -r read copy; mv copy read' 'chmod 600 statted' \
        'touch listed/b' 'touch missing'; do
        eval "$change"
        expect 0 script "$text"
        insist "the id stayed after: $change" [ "$(last_id)" != "$id" ]
        id=$(last_id)
    done
}

test_links_odd_names_and_special_files() {
    mkdir tree && cd tree
    local name names=('a b' $'new\nline' $'\xff\xfe' -rf 'é' '\*' "$(printf 'n%.0s' {1..255})")
    for name in "${names[@]}"; do echo "$name" >"./$name"; done
    mkdir sub empty
    touch -d '1960-01-01 00:00:00.123456789' sub/old
    echo shared >sub/one
    ln sub/one two
    ln -s sub/one relative
    ln -s "$PWD/sub" absolute
    ln -s nowhere dangling
    ln -s loop loop
    mkfifo fifo
    cd ..
    local list='find tree ! -type d -printf "%p %y %m %s %n %T@ %l\n" | sort
        find -L tree/ -maxdepth 1 -type f -exec md5sum {} + 2>/dev/null | sort'
    sh -c "$list" >expected
    python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind("tree/socket")'
    expect 0 on_host -- sh -c "$list"
    diff expected out
    expect 0 script 'cd tree; [ ! -e socket ]; [ two -ef sub/one ]; echo more >>two; cat absolute/one
        echo piped >fifo & cat fifo; ls -U sub; rm two; stat -c %h sub/one'
    same "$(xargs <out)" "shared more piped old one 1"
    expect 0 rewind replay last
}

test_the_hosts_kernel_and_rewinds_home_stay_out() {
    mkdir inside && ln -s "$REWIND_HOME" inside/link
    expect 0 script '[ ! -e home ]; [ ! -e inside/link/format ]; ls; cat /proc/sys/kernel/hostname'
    same "$(xargs <out)" "err inside out rewind"
    expect 0 rewind show last --inputs
    lacks out ' /(proc|sys|dev)/.'
    refused "cannot see the current directory.*Rewind's own home" \
        env -C "$REWIND_HOME/runs" "$REWIND" run -- true
    refused 'cannot see the current directory, /proc' env -C /proc "$REWIND" run -- true
}

test_other_mounts_are_one_tree() {
    unshare -Urm true 2>/dev/null || skip "this host forbids user namespaces"
    mkdir disk kernel alias
    expect 0 script true
    expect 0 unshare -Urm sh -ec 'mount -t tmpfs none disk; mount --rbind /proc kernel
        mount --bind "$REWIND_HOME" alias; echo there >disk/file; cd disk
        "$REWIND" run -m 256M -- sh -c "cat file; ls -A ../kernel; [ ! -e ../alias/format ]"'
    same "$(cat out)" there
    expect 0 rewind replay last
}

test_what_the_user_cannot_read_is_refused() {
    mkdir -p copy/guest project/closed project/blind
    cp "$REWIND" copy/
    cp "$BUILD"/guest/{kernel,init} copy/guest/
    echo text | tee project/{open,secret,closed/file,blind/file} >/dev/null
    local as=()
    if [ "$(id -u)" = 0 ]; then
        as=(setpriv --reuid 54321 --regid 54321 --groups '777,888')
        chown -R 54321 . 2>/dev/null || skip "there is no other user"
    fi
    chmod 0 project/secret project/closed
    chmod 100 project/blind
    local text='cd project; cat open blind/file secret closed/file; ls blind closed; touch mine; ls'
    for user in '' --user=root; do
        expect 0 "${as[@]}" copy/rewind run -m 256M $user -- sh -c "$text"
        same "$(xargs <out | sed 's/ blind: closed://')" "text text blind closed mine open secret"
        same "$(grep -c 'Permission denied' err)" 4
    done
    same "$(access_of project/secret)" refused
    chmod 700 project/*
    expect 0 "${as[@]}" copy/rewind replay last
    expect 0 "${as[@]}" copy/rewind run -m 256M -- id -G
    same "$(cat out)" "$("${as[@]}" id -G)"
}

test_a_huge_file_costs_only_what_is_read() {
    truncate -s 100G huge
    echo end >>huge
    expect 0 script 'stat -c %s huge; head -c 3 huge | od -An -tu1; tail -c 4 huge'
    same "$(xargs <out)" "107374182404 0 0 0 end"
    expect 0 rewind show last --inputs
    has out '/huge \(4.0 MiB of it\)'
    rm huge
    expect 0 rewind replay last
}

test_a_huge_directory_is_listed_in_order() {
    mkdir many
    (cd many && seq 20000 | xargs touch)
    expect 0 script 'ls -U many | md5sum'
    same "$(cat out)" "$(seq 20000 | sort | md5sum)"
    same "$(access_of many/7)" ""
}

test_a_file_is_pinned_when_first_looked_at() {
    mkdir listed
    echo old | tee rewritten removed opened >/dev/null
    { seq 200000 && echo old; } | tee large-replaced large-opened >/dev/null
    meanwhile 0 'stat rewritten removed large-replaced >/dev/null; [ ! -e late ]; [ ! -e listed/x ]
            exec 3<opened 4<large-opened' \
        'echo changed | tee rewritten opened large-opened late listed/x next >/dev/null
            rm removed; mv next large-replaced' \
        'cat rewritten removed - <&3; tail -qn 1 large-replaced - <&4; [ ! -e late ]; ls listed'
    same "$(xargs <out)" "old old old old old"
    expect 0 rewind replay last
}

test_a_change_that_gets_past_the_pin_is_reported() {
    seq 200000 >large
    meanwhile 125 '[ -s large ]' 'echo more >>large' 'tail -n 1 large'
    has err "^rewind: $(pwd -P)/large changed on the host"
    same "$(cat out)$(rewind ls 2>/dev/null)" ""
}

run_tests
