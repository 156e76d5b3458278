#compdef rewind
# Completes Rewind's command lines in zsh. `rewind --complete` knows the commands and options.

local -a answer described expl
local kind found=1

answer=("${(@f)$(${(Q)${~words[1]}} --complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)}")
kind=$answer[1]

if [[ $kind == command\ * ]]; then
    local -i start=${kind#* }
    shift start+1 words
    (( CURRENT -= start + 1 ))
    _normal
    return
fi

compset -P 1 '--[^=]#='
described=("${(@)${(@)answer[2,-1]//:/\\:}/$'\t'/:}")
(( $#described )) && _describe -V rewind described && found=0
case $kind in
files) _files && found=0 ;;
directories) _files -/ && found=0 ;;
programs) _command_names -e && found=0 ;;
esac
return found
