//! The running `spark-submit`, and the requests that `driver.py` takes.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Write};
use std::net::Shutdown;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde_json::json;
use tempfile::TempDir;

use super::frames;
use super::shipping::Shipment;
use super::submit::{self, Conf};
use crate::exec::Monitor;
use crate::storage::without_secrets;
use crate::syntax::{Diagnostic, Span};

const POLL: Duration = Duration::from_millis(10);
/// How long Spark is given to stop by itself.
const STOPPING: Duration = Duration::from_secs(20);
/// With no task running for this long, the user is told why nothing happens.
const STARVING: Duration = Duration::from_secs(30);

pub struct Application {
    /// Before `process`, whose end is waited for, and which ends when this is closed.
    socket: Socket,
    process: Process,
    conf: Conf,
    /// The first request, until it is made.
    start: Option<serde_json::Value>,
    /// Spark itself has failed, so the next job starts another.
    pub is_lost: bool,
}

struct Socket(BufReader<UnixStream>);

impl Drop for Socket {
    fn drop(&mut self) {
        let _ = self.0.get_ref().shutdown(Shutdown::Both);
    }
}

struct Process {
    child: Child,
    patience: Duration,
    /// Has the script, the socket and the log. Only its owner can enter it.
    folder: TempDir,
}

impl Process {
    fn has_ended_within(&mut self, patience: Duration) -> bool {
        let started = Instant::now();
        while matches!(self.child.try_wait(), Ok(None)) {
            if started.elapsed() >= patience {
                return false;
            }
            std::thread::sleep(POLL);
        }
        true
    }

    /// An error that is Spark's and not the script's, after which the log is kept.
    fn failure(&mut self, message: String) -> anyhow::Error {
        self.folder.disable_cleanup(true);
        let log = self.folder.path().join("spark.log");
        Diagnostic::new(Span::default(), message).note(format!("Spark's log is {}", log.display())).into()
    }

    fn early_end(&mut self) -> anyhow::Error {
        self.has_ended_within(STOPPING);
        let log = fs::read(self.folder.path().join("spark.log")).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let mut lines = log.lines().rev().filter(|line| !line.is_empty() && !line.starts_with(char::is_whitespace));
        let is_cause = |line: &&str| ["Exception", "Error", "ERROR"].iter().any(|word| line.contains(word));
        let cause = lines.clone().find(is_cause).or_else(|| lines.next()).unwrap_or("it did not say why");
        self.failure(format!("Spark has stopped: {cause}"))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        for (signal, patience) in [(libc::SIGTERM, self.patience), (libc::SIGKILL, STOPPING)] {
            if !self.has_ended_within(patience) {
                // SAFETY: the call takes no pointers, and the child leads this group until it has been waited for.
                unsafe { libc::killpg(self.child.id() as libc::pid_t, signal) };
            }
        }
        let _ = self.child.wait();
    }
}

impl Application {
    pub fn start(properties: &BTreeMap<String, String>, memory_limit: usize, monitor: &Monitor) -> Result<Application> {
        let conf = submit::conf_of(properties);
        let name = ["spark.app.name", "job.name"].iter().find_map(|key| properties.get(*key));
        let mut command = submit::command(&conf, name.map_or("pig", String::as_str))?;
        let folder =
            tempfile::Builder::new().prefix("pig-spark-").permissions(PermissionsExt::from_mode(0o700)).tempdir();
        let folder = folder.context("cannot make a temporary folder")?;
        let [script, address, log] = ["pig_driver.py", "socket", "spark.log"].map(|name| folder.path().join(name));
        fs::write(&script, include_str!("driver.py"))?;
        let listener = UnixListener::bind(&address).with_context(|| format!("cannot make {}", address.display()))?;
        listener.set_nonblocking(true)?;
        let log = File::create(log)?;
        // In a group of its own, so that Ctrl-C at the prompt stops a job and leaves the application.
        command.args([script, address]).process_group(0).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        let child = command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?;
        let mut process = Process { child, patience: Duration::ZERO, folder };
        let socket = loop {
            monitor.check_cancelled()?;
            match listener.accept() {
                Ok((socket, _)) => break socket,
                Err(error) if error.kind() != io::ErrorKind::WouldBlock => bail!(error),
                Err(_) if process.has_ended_within(POLL) => return Err(process.early_end()),
                Err(_) => {}
            }
        };
        socket.set_nonblocking(false)?;
        process.patience = STOPPING;
        let start = json!({
            "do": "start",
            "conf": conf,
            "program": serde_json::to_value(std::env::current_exe()?)?,
            "task_megabytes": submit::megabytes_per_task(memory_limit),
        });
        Ok(Application { socket: Socket(BufReader::new(socket)), process, conf, start: Some(start), is_lost: false })
    }
}

/// Partitions of earlier rounds. Each is the input of one task, unless they are gathered into one.
#[derive(Clone, Default, Serialize)]
pub struct Partitions {
    pub groups: Vec<Group>,
    pub is_gathered: bool,
}

impl Partitions {
    /// The same partitions, gathered `count` at a time.
    pub fn lots(&self, count: usize) -> impl Iterator<Item = Partitions> {
        self.groups.iter().flat_map(move |Group { rounds, partitions }| {
            let group = |lot: &[u32]| Group { rounds: rounds.clone(), partitions: lot.to_vec() };
            partitions.chunks(count).map(move |lot| Partitions { groups: vec![group(lot)], is_gathered: true })
        })
    }
}

#[derive(Clone, Serialize)]
pub struct Group {
    /// They have the same number of partitions, and those with the same number are read as one.
    pub rounds: Vec<u32>,
    pub partitions: Vec<u32>,
}

/// The application, for the length of one job.
pub struct Link<'a> {
    pub application: &'a mut Application,
    pub monitor: &'a Monitor,
    pub messages: &'a mut dyn Write,
}

type Receive<'a> = &'a mut dyn FnMut(Vec<u8>) -> Result<()>;

impl Link<'_> {
    pub fn warn_of_late_settings(&mut self, properties: &BTreeMap<String, String>) {
        for (key, value) in submit::conf_of(properties) {
            if self.application.conf.insert(key.clone(), value.clone()) != Some(value) {
                let _ =
                    writeln!(self.messages, "warning: Spark has started, so `{key}` comes too late to have an effect");
            }
        }
    }

    pub fn start_job(&mut self, shipment: &Shipment) -> Result<()> {
        if let Some(start) = self.application.start.take() {
            let mut said = Vec::new();
            let started = self.ask(&start, &[], &mut |text| {
                said = text;
                Ok(())
            });
            self.application.is_lost |= started.is_err();
            started?;
            let _ = writeln!(self.messages, "{}", without_secrets(&String::from_utf8_lossy(&said)));
        }
        let files = serde_json::to_value(&shipment.files)?;
        self.ask(
            &json!({"do": "job", "files": files, "environment": shipment.environment}),
            &[&shipment.job],
            &mut |_| Ok(()),
        )
    }

    /// Runs a task for each of `inputs`, and gives their reports. `parts` has the round, the inputs and the side blocks.
    pub fn run_round(&mut self, request: &RoundRequest, parts: &[&[u8]], receive: Receive) -> Result<()> {
        self.monitor.task_count.fetch_add(request.task_count as u64, Ordering::Relaxed);
        let done = self.monitor.tasks_done.load(Ordering::Relaxed) + request.task_count as u64;
        self.ask(&json!({"do": "round", "round": request}), parts, receive)?;
        self.monitor.tasks_done.store(done, Ordering::Relaxed);
        Ok(())
    }

    pub fn fetch(&mut self, source: &Partitions, receive: Receive) -> Result<()> {
        self.ask(&json!({"do": "fetch", "source": source}), &[], receive)
    }

    fn ask(&mut self, request: &serde_json::Value, parts: &[&[u8]], receive: Receive) -> Result<()> {
        self.monitor.check_cancelled()?;
        self.application.is_lost = true;
        let Ok(answer) = self.converse(request, parts, receive) else {
            return Err(self.application.process.early_end());
        };
        self.monitor.check_cancelled()?;
        answer
    }

    /// It reads the whole answer whatever goes wrong, so that the next request finds the socket in step.
    fn converse(&mut self, request: &serde_json::Value, parts: &[&[u8]], receive: Receive) -> io::Result<Result<()>> {
        let Application { socket: Socket(socket), process, is_lost, .. } = &mut *self.application;
        let mut out = BufWriter::new(socket.get_ref().try_clone()?);
        parts.iter().try_for_each(|part| frames::write(&mut out, frames::PART, part))?;
        frames::write(&mut out, frames::END, request.to_string().as_bytes())?;
        out.flush()?;
        let (done_before, mut idle_since) = (self.monitor.tasks_done.load(Ordering::Relaxed), Some(Instant::now()));
        let (mut answer, mut has_failed) = (Ok(()), false);
        loop {
            match frames::read(socket)? {
                (frames::END, _) => break,
                (frames::PROGRESS, _) if self.monitor.is_cancelled.load(Ordering::Relaxed) => {
                    if request["do"] == "start" {
                        return Ok(Ok(()));
                    }
                    frames::write(out.get_mut(), frames::CANCEL, &[])?;
                }
                (frames::PROGRESS, counts) => {
                    let [done, running]: [u64; 2] = serde_json::from_slice(&counts)?;
                    self.monitor.tasks_done.store(done_before + done, Ordering::Relaxed);
                    if idle_since.take_if(|since| done + running > 0 || since.elapsed() > STARVING).is_some()
                        && done + running == 0
                    {
                        let log = process.folder.path().join("spark.log");
                        let _ = writeln!(
                            self.messages,
                            "waiting for Spark to provide executors; its log is {}",
                            log.display()
                        );
                    }
                }
                (frames::TASK_FAILED, error) => {
                    answer = Err(postcard::from_bytes::<Diagnostic>(&error).map_err(io::Error::other)?.into());
                }
                (frames::SPARK_FAILED, _) if self.monitor.is_cancelled.load(Ordering::Relaxed) => {}
                (frames::SPARK_FAILED, cause) => {
                    has_failed = true;
                    answer = Err(process.failure(format!("Spark failed: {}", String::from_utf8_lossy(&cause))));
                }
                (_, part) => answer = answer.and_then(|()| receive(part)),
            }
        }
        *is_lost = has_failed;
        Ok(answer)
    }
}

#[derive(Serialize)]
pub struct RoundRequest<'a> {
    pub number: u32,
    pub task_count: usize,
    pub source: &'a Partitions,
    /// `None` if the tasks give only their reports.
    pub partition_count: Option<usize>,
}
