# shellcheck shell=bash
# Bash completion for usage-adapter. It reads the program's --help, and so knows what that knows.

# Prints the commands that the help on standard input lists.
_usage_adapter_commands() {
  awk '/^[^ ]/ { listing = tolower($0) == "subcommands:" } listing && /^  [a-z]/ { print $1 }'
}

# Prints a line for each flag of the help on standard input: its name, then any value that it takes.
_usage_adapter_flags() {
  awk '/^  -/ {
    sub(/^ +/, ""); sub(/  .*/, "")
    count = split($1, names, ",")
    for (i = 1; i <= count; i++) print names[i], ($2 ~ /^[A-Z][A-Z]|^[A-Z]$/ ? $2 : "")
  }'
}

_usage_adapter() {
  local program=${1/#\~\//$HOME/} current=$2 previous=$3 path=() word help commands value words
  help=$("$program" --help 2>/dev/null) || return
  commands=$(_usage_adapter_commands <<<"$help")
  # Only the names of commands are passed on, so that nothing but help is ever run.
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ $word == help && ${#path[@]} == 0 ]] && continue
    [[ -n $word && $'\n'$commands$'\n' == *$'\n'"$word"$'\n'* ]] || break
    path+=("$word")
    help=$("$program" "${path[@]}" --help 2>/dev/null)
    commands=$(_usage_adapter_commands <<<"$help")
  done

  # Bash makes three words of --flag=value.
  if [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD - 2]}; fi
  if [[ $current == = ]]; then current=; fi
  value=$(_usage_adapter_flags <<<"$help" | awk -v flag="$previous" '$1 == flag { print $2 }')

  if [[ $value =~ \{(.*)\} ]]; then
    words=${BASH_REMATCH[1]//,/ }
  elif [[ -n $value ]]; then
    words=
  elif [[ $current == -* ]]; then
    words=$(_usage_adapter_flags <<<"$help" | cut -d ' ' -f 1)
  else
    words=$commands
    value=$(grep '^Usage: ' <<<"$help")
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
  if [[ -z $words && $value =~ FILE|DIR|FOLDER ]]; then compopt -o default 2>/dev/null; fi
  return 0
}

complete -F _usage_adapter usage-adapter
