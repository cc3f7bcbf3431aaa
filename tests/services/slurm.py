"""A SLURM cluster of one node, on loopback, with keys and sockets of its own."""

import getpass
import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.processes import Processes, free_ports, program, wait_until

CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
MailProg=/bin/true
KillWait=2
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=32000
PartitionName=main Nodes=localhost Default=YES
"""


def ask(*command):
    return subprocess.run(
        [program(command[0]), *command[1:]], capture_output=True, text=True
    ).stdout


def jobs():
    return ask("squeue", "--noheader", "--format=%i").split()


@contextmanager
def slurm(monkeypatch):
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as name, Processes(folder := Path(name)) as running:
        settings = CONFIGURATION.format(folder=folder, ports=free_ports(2), user=getpass.getuser())
        (folder / "slurm.conf").write_text(settings)
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        monkeypatch.setenv("SLURM_CONF", f"{folder}/slurm.conf")
        running.start(
            *("munged", "--foreground", "--force", f"--socket={folder}/munge.socket"),
            *(f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")),
        )
        wait_until((folder / "munge.socket").exists, "munge")
        running.start("slurmctld", "-D")
        running.start("slurmd", "-D", "-N", "localhost")
        wait_until(lambda: ask("sinfo", "--noheader", "--format=%t") == "idle\n", "the node")
        try:
            yield
        finally:
            ask("scancel", "--partition=main")
            wait_until(lambda: not jobs(), "the jobs to end")
