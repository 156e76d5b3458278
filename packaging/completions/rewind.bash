# shellcheck shell=bash
# Completes Rewind's command lines in bash. `rewind --complete` knows the commands and options.

# Bash cuts words at = and : too. This joins them again as `typed`, and notes in `starts` which of
# bash's words begins each.
_rewind_split() {
    local line=${COMP_LINE:0:COMP_POINT} i word trimmed
    for ((i = 0; i <= COMP_CWORD; i++)); do
        trimmed=${line#"${line%%[![:space:]]*}"}
        word=${COMP_WORDS[i]}
        ((i < COMP_CWORD)) || word=$trimmed
        if ((i > 0)) && [[ $trimmed == "$line" ]]; then
            typed[-1]+=$word
        else
            typed+=("$word") starts+=("$i")
        fi
        line=${trimmed:${#word}}
    done
}

_rewind() {
    local -a typed=() starts=() answer=()
    local program=${1/#\~\//$HOME/} word=$2
    _rewind_split
    mapfile -t answer < <("$program" --complete "${typed[@]:1}" 2>/dev/null | cut -f1)
    COMPREPLY=("${answer[@]:1}")
    case ${answer[0]-} in
    files) _rewind_add_files -f "$word" ;;
    directories) _rewind_add_files -d "$word" ;;
    programs) _rewind_add_files -c "$word" ;;
    command\ *)
        local start=${starts[${answer[0]#* } + 1]}
        if declare -F _command_offset >/dev/null; then
            _command_offset "$start"
        elif ((start == COMP_CWORD)); then
            _rewind_add_files -c "$word"
        else
            _rewind_add_files -f "$word"
        fi
        ;;
    esac
}

_rewind_add_files() {
    compopt -o filenames
    mapfile -t -O ${#COMPREPLY[@]} COMPREPLY < <(compgen "$1" -- "$2")
}

complete -F _rewind rewind
