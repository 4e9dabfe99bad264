# shellcheck shell=bash
# Bash completion for ktrace. The candidates come from "ktrace --complete".

_ktrace() {
	# shellcheck disable=SC2034 # _init_completion sets them all
	local cur prev words cword line breakable
	_init_completion -n := || return

	local -a lines
	mapfile -t lines < <("${words[0]/#\~\//$HOME/}" --complete "${words[@]:1:cword-1}" "$cur" 2>/dev/null)
	# Readline replaces only what follows the last colon or equals sign.
	breakable=${cur%"${cur##*[:=]}"}
	[[ $COMP_WORDBREAKS == *"${breakable: -1}"* ]] || breakable=
	[[ ${lines[*]: -1} != :* || $cur != --*=* ]] || cur=${cur#*=}
	for line in "${lines[@]}"; do
		case $line in
		:files) _filedir ;;
		:pids) mapfile -t -O ${#COMPREPLY[@]} COMPREPLY < <(cd /proc && compgen -G "${cur:-[1-9]}*") ;;
		:users) mapfile -t COMPREPLY < <(compgen -u -- "$cur") ;;
		:command*) _ktrace_command "${line#* }" ;;
		*)
			line=${line%%$'\t'*}
			COMPREPLY+=("${line#"$breakable"}")
			;;
		esac
	done
	[[ ${#COMPREPLY[@]} != 1 || ${COMPREPLY[0]} != *: ]] || compopt -o nospace
}

# _ktrace_command N: the command begins at words[N]. COMP_WORDS has more, as it splits at colons.
_ktrace_command() {
	local skipped='' before offset=0
	printf -v before %s "${words[@]:0:$1}"
	while [ ${#skipped} -lt ${#before} ]; do
		skipped+=${COMP_WORDS[offset++]}
	done
	_command_offset $offset
}

complete -F _ktrace ktrace
