//! A real one-node Slurm on loopback, with keys, ports and state of its own.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::Launch;

const PATIENCE: Duration = Duration::from_secs(120);

/// The node has two cores and three partitions: `main` is the default, `urgent` pre-empts it, and
/// `held` keeps its jobs waiting until it is [opened](Self::open_held).
pub struct Cluster {
    folder: TempDir,
    node: String,
    /// `munged`, `slurmd` and `slurmctld`.
    daemons: Vec<Child>,
}

impl Cluster {
    pub fn start() -> Result<Self> {
        let folder = tempfile::tempdir()?;
        // munged wants its socket's folder open to all.
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o755))?;
        let mut cluster = Self {
            node: output(Command::new("hostname").arg("-s"))?,
            folder,
            daemons: Vec::new(),
        };
        fs::write(cluster.path("slurm.conf"), cluster.configuration()?)?;
        let option = |name: &str, file| format!("--{name}={}", cluster.path(file).display());
        let munge_options = [
            "--foreground".to_owned(),
            option("key-file", "munge.key"),
            option("socket", "munge.socket"),
            option("pid-file", "munge.pid"),
            option("seed-file", "munge.seed"),
        ];
        let key = option("keyfile", "munge.key");
        output(Command::new("/usr/sbin/mungekey").args(["--create", &key]))
            .context("Slurm is missing; `cargo xtask test` installs it")?;
        cluster.start_daemon("munged", &munge_options)?;
        cluster.wait_until("munged", |it| it.path("munge.socket").exists())?;
        cluster.start_daemon("slurmd", &["-D"])?;
        cluster.start_controller()?;
        Ok(cluster)
    }

    /// Sends the jobs of the server whose variables begin with `prefix` to this cluster.
    pub fn attach(&self, launch: Launch, prefix: &str) -> Launch {
        launch
            .env("SLURM_CONF", self.path("slurm.conf"))
            .env(&format!("{prefix}_SCHEDULER"), "slurm")
    }

    /// Runs one of Slurm's programs, and gives what it printed.
    pub fn run(&self, program: &str, arguments: &[&str]) -> Result<String> {
        output(self.command(program).args(arguments))
    }

    /// The state of each job, oldest first, ended ones too.
    pub fn states(&self) -> Result<Vec<String>> {
        let states = self.run("squeue", &["-h", "-t", "all", "-S", "i", "-o", "%T"])?;
        Ok(states.lines().map(str::to_owned).collect())
    }

    pub fn open_held(&self) -> Result<()> {
        let arguments = ["update", "PartitionName=held", "State=UP"];
        self.run("scontrol", &arguments).map(drop)
    }

    /// The node goes down under its jobs, and comes back.
    pub fn fail_node(&self) -> Result<()> {
        let node = format!("NodeName={}", self.node);
        self.run("scontrol", &["update", &node, "State=DOWN", "Reason=test"])?;
        self.run("scontrol", &["update", &node, "State=RESUME"])
            .map(drop)
    }

    pub fn stop_controller(&mut self) -> Result<()> {
        let mut controller = self.daemons.pop().context("no daemon runs")?;
        controller.kill()?;
        Ok(controller.wait().map(drop)?)
    }

    /// It knows none of the earlier jobs.
    pub fn start_controller(&mut self) -> Result<()> {
        self.start_daemon("slurmctld", &["-D", "-c"])?;
        self.wait_until("the node", |it| {
            it.run("sinfo", &["-h", "-p", "main", "-o", "%T"])
                .is_ok_and(|state| state == "idle")
        })
    }

    fn configuration(&self) -> Result<String> {
        let listeners = [
            TcpListener::bind("127.0.0.1:0")?,
            TcpListener::bind("127.0.0.1:0")?,
        ];
        let controller_port = listeners[0].local_addr()?.port();
        let node_port = listeners[1].local_addr()?.port();
        let (node, folder) = (&self.node, self.folder.path().display());
        let user = output(Command::new("id").arg("-un"))?;
        Ok(format!(
            "ClusterName=test
SlurmctldHost={node}(127.0.0.1)
SlurmctldPort={controller_port}
SlurmdPort={node_port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
ReturnToService=2
NodeName={node} NodeAddr=127.0.0.1 CPUs=2 State=UNKNOWN
PartitionName=main Nodes=ALL Default=YES MaxTime=600 PriorityTier=1 State=UP
PartitionName=held Nodes=ALL MaxTime=600 PriorityTier=1 State=DOWN
PartitionName=urgent Nodes=ALL PriorityTier=2 PreemptMode=OFF State=UP
"
        ))
    }

    fn start_daemon(
        &mut self,
        name: &str,
        arguments: &[impl AsRef<std::ffi::OsStr>],
    ) -> Result<()> {
        let log = fs::File::create(self.path(&format!("{name}.log")))?;
        let mut command = self.command(&format!("/usr/sbin/{name}"));
        command.args(arguments).stdout(log.try_clone()?).stderr(log);
        self.daemons.push(command.spawn()?);
        Ok(())
    }

    fn wait_until(&self, what: &str, holds: impl Fn(&Self) -> bool) -> Result<()> {
        let started = Instant::now();
        while !holds(self) {
            let log = |name| fs::read_to_string(self.path(name)).unwrap_or_default();
            ensure!(
                started.elapsed() < PATIENCE,
                "waited in vain for {what}:\n{}",
                ["munged.log", "slurmctld.log", "slurmd.log"]
                    .map(log)
                    .concat()
            );
            std::thread::sleep(Duration::from_millis(100));
        }
        Ok(())
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .env("SLURM_CONF", self.path("slurm.conf"))
            .current_dir(&self.folder)
            .stdin(Stdio::null());
        command
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if self.run("scancel", &["--me"]).is_ok() {
            let is_empty = |it: &Self| it.run("squeue", &["-h"]).unwrap_or_default().is_empty();
            let _ = self.wait_until("the jobs to end", is_empty);
        }
        for daemon in self.daemons.iter_mut().rev() {
            let _ = daemon.kill();
            let _ = daemon.wait();
        }
    }
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    ensure!(
        output.status.success(),
        "{command:?} failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}
