#!/bin/bash
# Runs a study in one job. Submit it again to resume.
#
#   sbatch jobs/run.slurm study.toml out
#
# Activate clusterrsa's environment first. Further arguments go to `clusterrsa run`.
#SBATCH --job-name=clusterrsa
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=32G
#SBATCH --time=01:00:00
#SBATCH --output=clusterrsa-%j.log

exec clusterrsa run "${1:?Give the study file.}" --out "${2:?Give the folder for results.}" \
    --workers "$SLURM_CPUS_PER_TASK" "${@:3}"
