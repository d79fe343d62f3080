#!/usr/bin/env bash
# Usage: fetch.sh DIR IMAGE-TOOL ETCD
# Fills DIR with what the private node runs: Kubernetes and the CNI plugins in env/, and images/*.tar.
set -euo pipefail
dir=$1 image=$2 etcd=$3
version=1.34.3

rm -rf "$dir"
micromamba create --yes --quiet --prefix "$dir/env" --override-channels --channel conda-forge \
	kubernetes-{server,node,client}=$version cni-plugins
go build -o "$dir/pause" ./hack/e2e/pause

mkdir "$dir/images"
for program in "$dir"/env/bin/kube-{apiserver,controller-manager,scheduler} "$etcd" "$dir/pause"; do
	name=${program##*/} root=$dir/root
	install -D "$program" "$root/$name"
	# conda-forge's programs link no library, but are position-independent and so start through the loader.
	install -D {,"$root"}/lib64/ld-linux-x86-64.so.2
	# kubeadm derives the tags of its own components from the version. The others follow suit.
	"$image" -name "localhost/node/$name:v$version" -entrypoint "/$name" -user 0:0 -tar "$dir/images/$name.tar" "$root"
	rm -r "$root"
done
echo "v$version" >"$dir/version"
