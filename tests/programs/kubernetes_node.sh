#!/usr/bin/env bash
# kubernetes_node.sh CGROUP...
# Makes new namespaces into a node that can change nothing outside them, and holds them until its input ends.
set -euo pipefail

ip link set lo up
mount --make-rshared /
for folder in /run /var/lib /var/log; do
  mkdir -p "node$folder"
  mount --bind "node$folder" $folder
done
for cgroup; do
  mount --bind "$cgroup" "$(cut -d / -f 1-5 <<<"$cgroup")"
done

# A kubelet sets these for the whole machine unless they already have its values.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  file=$(mktemp -p node)
  echo "${setting#*=}" >"$file"
  mount --bind "$file" "/proc/sys/${setting%=*}"
done

echo ready
read -r || true
