#!/bin/sh
# Runs a command beside a Slurm cluster of two nodes on this machine, and then stops the cluster.
#
#   scripts/slurm.sh tunewright collect kernels/sort --slurm
#
# It needs Debian's slurmctld, slurmd, slurm-client and munge, and runs as any user. The cluster has
# a configuration, a key and ports of its own, so one that the machine belongs to is left alone.
set -eu
PATH=$PATH:/usr/sbin
root=$(mktemp -d /tmp/tunewright-slurm.XXXXXX)
export SLURM_CONF="$root/slurm.conf"
daemons=

stop() {
    timeout 5 scancel --user "$(id -un)" 2>/dev/null || true
    for _ in $(seq 50); do
        [ -n "$(timeout 2 squeue --noheader 2>/dev/null)" ] || break
        sleep 0.1
    done
    kill $daemons 2>/dev/null || true
    wait
    rm -rf "$root"
}
trap stop EXIT
trap 'exit 130' INT
trap 'exit 143' TERM

start() {
    "$@" >>"$root/log" 2>&1 &
    daemons="$daemons $!"
}

await() {
    for _ in $(seq 300); do
        eval "$1" && return
        sleep 0.1
    done
    echo "Slurm did not start:" >&2
    tail -n 30 "$root/log" >&2
    exit 1
}

# Below the ports that the kernel hands out, and different for clusters that run side by side.
port=$((20000 + $$ % 3000 * 4))
chmod 755 "$root"
mkdir "$root/state" "$root/one" "$root/two"
cat >"$SLURM_CONF" <<CONF
ClusterName=tunewright
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=$port
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$root/munge.socket,cred_expire=5
StateSaveLocation=$root/state
SlurmdSpoolDir=$root/%n
SlurmctldPidFile=$root/slurmctld.pid
SlurmdPidFile=$root/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0,sched_min_interval=0
ReturnToService=2
KillWait=5
NodeName=one NodeHostname=localhost NodeAddr=127.0.0.1 Port=$((port + 1)) CPUs=2
NodeName=two NodeHostname=localhost NodeAddr=127.0.0.1 Port=$((port + 2)) CPUs=2
PartitionName=main Nodes=one,two Default=YES State=UP
CONF

(umask 077 && head -c 128 /dev/urandom >"$root/munge.key")
start munged --foreground --key-file="$root/munge.key" --socket="$root/munge.socket" \
    --pid-file="$root/munge.pid" --seed-file="$root/munge.seed"
await '[ -S "$root/munge.socket" ]'
start slurmctld -D -c
start slurmd -D -N one
start slurmd -D -N two
await '[ "$(sinfo --noheader --format="%D %t" 2>/dev/null)" = "2 idle" ]'

"$@"
