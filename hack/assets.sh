#!/usr/bin/env bash
# Prints the folder that holds etcd, kube-apiserver and kubectl, fetching them into bin/k8s the first time.
# Usage: hack/assets.sh [MINOR], such as 1.31.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
asked=${1:-}
minor=${asked:-1.34}

fail() {
	printf '%s\n' "$@" >&2
	exit 1
}

complete() {
	[[ -x $1/etcd && -x $1/kube-apiserver && -x $1/kubectl ]]
}

if [[ -n ${KUBEBUILDER_ASSETS:-} ]]; then
	complete "$KUBEBUILDER_ASSETS" || fail "KUBEBUILDER_ASSETS is $KUBEBUILDER_ASSETS, which lacks etcd, kube-apiserver or kubectl. Correct it, or unset it to have them fetched."
	if [[ -n $asked ]]; then
		found=$("$KUBEBUILDER_ASSETS/kube-apiserver" --version)
		[[ $found == *" v$asked."* ]] || fail "Kubernetes $asked was asked for, but KUBEBUILDER_ASSETS holds $found. Unset it to have $asked fetched."
	fi
	cd "$KUBEBUILDER_ASSETS" && pwd
	exit
fi

# The two sources publish different patch releases.
case $minor in
1.29) conda=1.29.4 envtest=1.29.3 ;;
1.30) conda=1.30.3 envtest=1.30.3 ;;
1.31) conda=1.31.4 envtest=1.31.0 ;;
1.32) conda=1.32.3 envtest=1.32.0 ;;
1.33) conda=1.33.4 envtest=1.33.0 ;;
1.34) conda=1.34.3 envtest=1.34.1 ;;
*) fail "Kubernetes $minor is not pinned. Choose one from 1.29 to 1.34, or set KUBEBUILDER_ASSETS to a folder with its binaries." ;;
esac

target=$root/bin/k8s/$minor
log=$root/bin/k8s/fetch-$minor.log

from_conda() {
	command -v micromamba >/dev/null || { echo "micromamba is not on PATH."; return 1; }
	micromamba create --yes --quiet --prefix "$target" --override-channels --channel conda-forge \
		"kubernetes-server=$conda" "kubernetes-client=$conda" etcd=3.4.16
}

from_envtest() {
	local fetched
	fetched=$(go run sigs.k8s.io/controller-runtime/tools/setup-envtest@v0.25.3 use "$envtest" --bin-dir "$root/bin/envtest" --print path) &&
		mkdir -p "$target/bin" && cp "$fetched"/* "$target/bin"
}

# The marker keeps an interrupted fetch from passing for a whole one.
if [[ ! -e $target/fetched ]]; then
	echo "Fetching etcd and Kubernetes $minor into bin/k8s/$minor" >&2
	mkdir -p "$root/bin/k8s"
	: >"$log"
	for source in from_conda from_envtest; do
		rm -rf "$target"
		if "$source" >>"$log" 2>&1 && complete "$target/bin"; then
			touch "$target/fetched"
			break
		fi
	done
	[[ -e $target/fetched ]] || fail "Could not fetch etcd and kube-apiserver $minor with micromamba or setup-envtest; ${log#"$root"/} says why." \
		"Put micromamba on PATH, or set KUBEBUILDER_ASSETS to a folder that holds etcd, kube-apiserver and kubectl."
fi
echo "$target/bin"
