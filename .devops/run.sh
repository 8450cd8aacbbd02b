#!/usr/bin/env bash
# For `make run`: serves $MODEL, which is a path or a Hugging Face name, with this script's arguments as flags.
set -euo pipefail

model=${MODEL?}
model=${model/#\~\//$HOME/}
# What is neither on disk nor shaped like owner/repo is a mistyped path, and the server will say so.
if [[ ! -e $model && $model =~ ^[[:alnum:]][^/\ ]*/[^/\ ]+$ && $model != *.gguf ]]; then
  flags=(-hf "$model")
else
  flags=(-m "$model")
fi

if [[ " $* " != *" --quantize "* ]]; then
  echo 'Full-precision weights are quantised to q8_0, once; ARGS="--quantize none" keeps them as they are.'
  flags+=(--quantize q8_0)
fi

# The further flags are not shown, since one may be a key.
echo "build/sluice $(printf '%q ' "${flags[@]}")${1+...}"
exec build/sluice "${flags[@]}" "$@"
