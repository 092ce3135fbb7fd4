# Building the images in images/, with Docker or Buildah. As portable as portable.sh.
# shellcheck shell=bash

if docker_answers; then ENGINE=docker; else ENGINE=buildah; fi

# Every folder of images/ but these is a base.
all_bases() { (cd "$ROOT/images" && printf '%s\n' * | grep -vxE 'binaries|mock-model|postgres|toolbox|uhp-operator'); }

# Prints the bases that $1 selects: "all", or names separated by commas or spaces.
select_bases() {
  local base
  if [[ $1 == all ]]; then all_bases; return; fi
  for base in ${1//,/ }; do
    [[ $'\n'$(all_bases)$'\n' == *$'\n'$base$'\n'* ]] || die "no base '$base'; there are: $(all_bases | xargs)"
    echo "$base"
  done
}

# build_image FOLDER TAG [OPTION...]
build_image() {
  local options=(--file "$ROOT/images/$1/Dockerfile" --tag "$2" "${@:3}") arg
  for arg in DEBIAN_IMAGE NODE_IMAGE RUST_IMAGE; do
    [[ ! ${!arg:-} ]] || options+=(--build-arg "$arg=${!arg}")
  done
  [[ ! ${PLATFORM:-} ]] || options+=(--platform "$PLATFORM")
  # For a package mirror with a private CA. A build secret is in no layer.
  [[ ! -s ${SSL_CERT_FILE:-} ]] || options+=(--secret "id=ca-bundle,src=$SSL_CERT_FILE")
  if [[ $ENGINE == docker ]]; then
    docker build "${options[@]}" "$ROOT"
  else
    buildah build --layers "${options[@]}" "$ROOT"
  fi
}
