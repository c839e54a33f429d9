#!/bin/bash
# Stops the SLURM that start.sh began in FOLDER, and its jobs: stop.sh FOLDER
folder=$(realpath "${1:?Give the folder that start.sh was given.}")
export SLURM_CONF=$folder/slurm.conf

scancel --user=root
while [[ -n $(squeue --noheader 2>/dev/null) ]] && ((SECONDS < 30)); do sleep 0.3; done

for daemon in slurmd slurmctld munged; do
    pid=$(cat "$folder/$daemon.pid" 2>/dev/null)
    # An old file may name a number that another process has now.
    if [[ -n $pid && $(cat "/proc/$pid/comm" 2>/dev/null) == "$daemon" ]]; then
        kill "$pid"
        timeout 10 tail --pid="$pid" --sleep-interval=0.1 --follow /dev/null
    fi
done
exit 0
