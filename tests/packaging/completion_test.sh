#!/bin/bash
# `rewind --complete`, and the Tab key in each real shell.
# shellcheck disable=SC2016 # the shell under test expands them
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/../e2e/lib.sh"

offered() { rewind --complete "$@" | cut -f1 | paste -sd' '; }

test_every_command_and_option_of_help_is_offered() {
    local command commands
    commands=$(rewind --help | sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\) .*/\1/p' | paste -sd' ')
    [[ $commands == run\ *\ doctor* ]] || fail "help lists: $commands"
    same "$(offered '')" "words $commands"
    for command in $commands; do
        same "$(offered "$command" --)" "words $(rewind "$command" --help |
            sed -nE 's/^  (-., |    )(--[a-z-]+).*/\2 /p' | tr -d '\n')--help"
    done
}

test_a_word_is_known_by_its_place() {
    same "$(offered where last '')" "words failure end"
    same "$(offered where --tid 5 -a last e)" "words end"
    same "$(offered where last --tid '')" words
    same "$(offered remove a b l)" "words last"
    same "$(offered open '')" "files last"
    same "$(offered run -w '')" directories
    same "$(offered run -w/tmp --stdin=)" files
    same "$(offered cat --archive '')" "words tar"
    same "$(offered run --seed 1 make --ro)" "command 3"
    same "$(offered check --setup make -- '')" "command 4"
    same "$(offered shell last end -- ls -)" "command 4"
    same "$(offered help wh)" "words where"
    same "$(offered nonsense --)" words
    same "$(offered run --nonsense=)" words
    [ ! -e "$REWIND_HOME" ] || fail "completing made a home"
}

test_runs_are_offered_on_one_line_each_even_beside_damage() {
    expect 0 run -- true
    flip_byte "$REWIND_HOME"/runs/* 20
    expect 3 run --json -- sh -c $'\texit\t3\n'
    local id
    id=$(jq -r .run out)
    expect 0 rewind --complete show ''
    same "$(cut -f1 out | paste -sd' ')$(cat err)" "words last $id"
    has out "^$id.exited:3 sh -c "
}

# press_tab SET_UP SHELL_COMMAND...
press_tab() {
    local id
    id=$(run --json -- true | jq -r .run)
    mkdir bin folder
    ln -s "$REWIND" bin/rewind
    touch image.tar 'two words.rwd' bin/some-program
    chmod +x bin/some-program
    cat >cases <<END
rewind wh|rewind where
rewind check --no-nar|rewind check --no-narrow
rewind show ${id:0:3}|rewind show $id
rewind where last fai|rewind where last failure
rewind events last --from=fai|rewind events last --from=failure
rewind run --root ima|rewind run --root image.tar
rewind run --root=ima|rewind run --root=image.tar
rewind import two|rewind import two words.rwd
rewind run --seed ima|rewind run --seed ima
rewind run -e A=b --mount .:/src --tt|rewind run -e A=b --mount .:/src --tty
rewind check -e A=b -- some-pr|rewind check -e A=b -- some-program
rewind run some-program ima|rewind run some-program image.tar
END
    cut -d'|' -f1 cases | HOME=$PWD XDG_CONFIG_HOME=$PWD XDG_DATA_HOME=$PWD PATH=$PWD/bin:/usr/bin \
        python3 "$TOP/tests/packaging/press_tab.py" "$@" >out
    cut -d'|' -f2 cases | diff - out
}

test_bash() {
    press_tab ". '$TOP/packaging/completions/rewind.bash'" bash --norc
}

test_bash_with_bash_completion() {
    install -D "$TOP/packaging/completions/rewind.bash" bash-completion/completions/rewind
    press_tab '. /usr/share/bash-completion/bash_completion' bash --norc
}

test_zsh() {
    install -D "$TOP/packaging/completions/rewind.zsh" functions/_rewind
    press_tab 'bindkey -e; fpath+=($PWD/functions); autoload compinit; compinit -u -D' zsh -f
}

test_fish() {
    # The second folder keeps fish from reading every man page in the background.
    install -D "$TOP/packaging/completions/rewind.fish" fish/vendor_completions.d/rewind.fish
    mkdir fish/generated_completions
    press_tab 'set fish_autosuggestion_enabled 0' fish
}

run_tests
