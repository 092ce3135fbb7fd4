# What each node of the native cluster does once it is in its own namespaces and state folder.
# shellcheck shell=bash

start() { "$@" &>"log/$1.log" & }

# isolate_node LIST_OF_CGROUP_HIERARCHIES
isolate_node() {
  local mount type options setting
  # Private copies of the paths that the daemons hard-code, and of the cgroup tree.
  mount --bind var/lib /var/lib
  mount --bind var/log /var/log
  umount -Rl /sys
  mount -t sysfs -o ro sysfs /sys
  mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
  while read -r mount type options _; do
    mkdir -p "$mount"
    mount -t "$type" -o "$options" "$type" "$mount"
  done <"$1"

  # Host-wide sysctls are read-only here; the kubelet is shown the values it insists on.
  for setting in vm fs; do mount --bind -o ro "/proc/sys/$setting" "/proc/sys/$setting"; done
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    echo "${setting#*=}" >"/run/sysctl.${setting//\//.}"
    mount --bind "/run/sysctl.${setting//\//.}" "/proc/sys/${setting%=*}"
  done
  mount --make-rshared / # among the node's own mounts only: unshare cut the tie to the host
}
