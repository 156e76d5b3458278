# Completes Rewind's command lines in fish. `rewind --complete` knows the commands and options.

function __rewind_complete
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    set -l program (string replace -r '^~/' $HOME/ -- $words[1])
    set -e words[1]
    set -l answer (command $program --complete $words "$word" 2>/dev/null)
    set -l kind "$answer[1]"

    if set -l start (string replace -f 'command ' '' -- $kind)
        set -l line (string escape -- $words)
        test $start -gt 0; and set -e line[1..$start]
        complete -C (string join ' ' -- $line "$word")
        return
    end

    set -l option (string match -r -- '^--[^=]*=' "$word")
    set -l value (string replace -r -- '^--[^=]*=' '' "$word")
    set -e answer[1]
    switch $kind
        case files
            set -a answer (__fish_complete_path "$value")
        case directories
            set -a answer (__fish_complete_directories "$value")
        case programs
            set -a answer (complete -C "$value")
    end
    for line in $answer
        printf '%s%s\n' "$option" $line
    end
end

complete -c rewind --no-files --keep-order -a '(__rewind_complete)'
