#!/bin/sh
# Runs a study as a job, which in turn submits a job for each worker. With promotree on the PATH:
#
#     sbatch deploy/slurm/promotree.sbatch study.yaml --out results [--cluster my-slurm.yaml]
#
# The arguments are those of `promotree run`. If the time runs out, submit it again: it resumes.
#SBATCH --job-name=promotree
#SBATCH --output=promotree-%j.log
#SBATCH --cpus-per-task=1
#SBATCH --mem=4G
#SBATCH --time=06:00:00
set -eu

# A later --cluster replaces this one.
exec promotree run --cluster slurm "$@"
