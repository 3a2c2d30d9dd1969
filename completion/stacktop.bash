# Bash completion for stacktop. Commands and options come from --help, so they cannot go stale.

_stacktop_values() {
  case $1:$2 in
  export:--format) echo html svg folded pprof perfetto csv json ;;
  *:--format) echo text json csv ;;
  *:--view) echo top tree bottom-up flame callers growth modules slices threads counters logs ;;
  *:--group) echo function line module thread process ;;
  *:--theme) echo default dark light high-contrast colour-blind-safe mono ;;
  *:--call-graph) echo dwarf fp ;;
  *:--sampler) echo perfetto simpleperf timer ;;
  *:--normalise) echo total duration ;;
  *:--priority) echo debug info warning error fatal ;;
  # compgen expands its words, and a phone chooses its own serial.
  *:--device) "${COMP_WORDS[0]}" devices --format csv 2>/dev/null | sed -n '2,$ s/^\([[:alnum:]._-]*\),.*/\1/p' ;;
  esac
}

_stacktop() {
  local word=${COMP_WORDS[COMP_CWORD]} program=${COMP_WORDS[0]} commands command=() choices i
  for ((i = 1; i < COMP_CWORD; i++)); do
    if [[ ${COMP_WORDS[i]} == -- ]]; then
      ((i + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$word")
      return
    fi
  done
  commands=$("$program" --help | sed -n '/^Commands/,$ s/^  \([a-z]*\) .*/\1/p')
  ((COMP_CWORD > 1)) && grep -qxF -- "${COMP_WORDS[1]}" <<<"$commands" && command=("${COMP_WORDS[1]}")

  choices=$(_stacktop_values "${command[0]-}" "${COMP_WORDS[COMP_CWORD - 1]}")
  if [[ -z $choices && $word == -* ]]; then
    choices=$("$program" "${command[@]}" --help | sed -n 's/^  \(-., \)\{0,1\}\(--[a-z0-9-]*\).*/\2/p')
  elif ((COMP_CWORD == 1)); then
    choices=$commands
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _stacktop stacktop
