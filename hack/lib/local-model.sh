# The real model of `dev-up local`. Its server runs on this machine, for as long as its record in the cluster's folder exists.
# shellcheck shell=bash disable=SC2034

LOCAL_MODEL_PORT=$((18180 + CLUSTER_ID))
LOCAL_MODEL_RECORD=$CLUSTER_DIR/local-model
LOCAL_MODEL_LOG=$CLUSTER_DIR/local-model.log
: "${MODEL_CONTEXT:=8192}"

# Checks the settings, installs what is missing, and sets local_model_file.
prepare_local_model() {
  [[ $MODEL_CONTEXT =~ ^[1-9][0-9]{3,6}$ ]] || die "MODEL_CONTEXT must be a number of tokens, such as 8192, and is '$MODEL_CONTEXT'"
  if [[ ${MODEL_FILE:-} ]]; then
    [[ -f $MODEL_FILE ]] || die "MODEL_FILE names no file: $MODEL_FILE"
    cmp -sn 4 "$MODEL_FILE" <(echo GGUF) || die "MODEL_FILE is not in the GGUF format: $MODEL_FILE"
  fi
  "$ROOT/hack/install-tools" llama
  local_model_file=${MODEL_FILE:-$("$ROOT/hack/dev/local-model/fetch" 1.7B)}
}

local_model_answers() { curl -fs --noproxy '*' --max-time 2 "$1/health" >/dev/null; }

# Starts the server anew, and sets local_model_url.
start_local_model() {
  local address
  address=$("$ROOT/hack/cluster" host-address)
  local_model_url=http://$address:$LOCAL_MODEL_PORT
  stop_local_model
  say "Starting llama.cpp's server with ${local_model_file##*/}"
  touch "$LOCAL_MODEL_RECORD"
  # The lock is held until the server has exited.
  setsid -f flock "$LOCAL_MODEL_RECORD" "$ROOT/hack/dev/local-model/supervise" "$LOCAL_MODEL_RECORD" \
    "$ROOT/hack/dev/local-model/serve" "$address" "$LOCAL_MODEL_PORT" </dev/null &>"$LOCAL_MODEL_LOG"
  until local_model_answers "$local_model_url"; do
    [[ -e $LOCAL_MODEL_RECORD ]] || die "llama.cpp's server exited:"$'\n'"$(tail -n 20 "$LOCAL_MODEL_LOG")"
    sleep 0.5
  done
}

# shellcheck disable=SC2094 # it waits for the lock on the deleted file
stop_local_model() {
  [[ ! -e $LOCAL_MODEL_RECORD ]] || { rm "$LOCAL_MODEL_RECORD" && flock 3; } 3<"$LOCAL_MODEL_RECORD"
}
