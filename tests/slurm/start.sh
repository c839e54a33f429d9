#!/bin/bash
# Starts a one-node SLURM on loopback. Run it as root: start.sh FOLDER, then
# export SLURM_CONF=FOLDER/slurm.conf. munge needs every parent of FOLDER to be world-executable.
# Jobs run in the partition "main", and wait for ever in "stuck".
set -euo pipefail
folder=$(realpath -m "$1")
node=$(hostname -s)
port=${SLURM_TEST_PORT:-16817}

# The daemons listen at the address of the host's name.
if [[ $(getent ahostsv4 "$(hostname)") != 127.* ]]; then
    echo "$(hostname) does not resolve to loopback, so SLURM would be open to the network." >&2
    exit 1
fi

install -d -m 755 "$folder" "$folder/state" "$folder/spool"
install -m 600 <(head -c 256 /dev/urandom) "$folder/munge.key"
export SLURM_CONF=$folder/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=clusterrsa
SlurmUser=root

SlurmctldHost=$node(127.0.0.1)
SlurmctldPort=$port
SlurmdPort=$((port + 1))
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthType=auth/munge
AuthInfo=socket=$folder/munge.socket

StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmctldLogFile=$folder/slurmctld.log
SlurmdPidFile=$folder/slurmd.pid
SlurmdLogFile=$folder/slurmd.log

# A container has no control groups, mail or MPI.
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MailProg=/bin/true
MpiDefault=none

# Jobs start and end at once, on a node that claims more than the machine has.
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=sched_interval=1,batch_sched_delay=0
KillWait=5
DefMemPerCPU=500
ReturnToService=2
SlurmdParameters=config_overrides
NodeName=$node NodeAddr=127.0.0.1 CPUs=32 RealMemory=64000
PartitionName=main Nodes=ALL State=UP MaxTime=01:00:00 Default=YES
PartitionName=stuck Nodes=ALL State=DOWN
CONF

munged --key-file="$folder/munge.key" --socket="$folder/munge.socket" \
    --pid-file="$folder/munged.pid" --log-file="$folder/munged.log" --seed-file="$folder/munge.seed"
slurmctld -c
slurmd -c

until [[ $(sinfo --noheader --partition=main --format=%t 2>/dev/null) == idle ]]; do
    if ((SECONDS > 60)); then
        tail "$folder"/*.log >&2
        exit 1
    fi
    sleep 0.3
done
