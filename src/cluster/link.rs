//! The requests that `driver.py` takes, and the reading of its answers.

use std::io::{self, BufWriter, Write};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::application::Application;
use super::frames;
use super::shipping::Shipment;
use crate::exec::Monitor;
use crate::storage::without_secrets;
use crate::syntax::Diagnostic;

/// With no task running for this long, the user is told why nothing happens.
const STARVING: Duration = Duration::from_secs(30);

#[derive(Serialize)]
pub struct RoundRequest<'a> {
    pub number: u32,
    pub task_count: usize,
    pub source: &'a Partitions,
    /// `None` if the tasks give only their reports.
    pub partition_count: Option<usize>,
}

/// Partitions of earlier rounds. Each is the input of one task, unless they are gathered into one.
#[derive(Clone, Default, Serialize)]
pub struct Partitions {
    pub groups: Vec<Group>,
    pub is_gathered: bool,
}

#[derive(Clone, Serialize)]
pub struct Group {
    /// They have the same number of partitions, and those with the same number are read as one.
    pub rounds: Vec<u32>,
    pub partitions: Vec<u32>,
}

impl Partitions {
    /// The same partitions, gathered `count` at a time.
    pub fn lots(&self, count: usize) -> Vec<Partitions> {
        let mut lots = Vec::new();

        for group in &self.groups {
            for partitions in group.partitions.chunks(count) {
                let lot = Group { rounds: group.rounds.clone(), partitions: partitions.to_vec() };
                lots.push(Partitions { groups: vec![lot], is_gathered: true });
            }
        }
        lots
    }
}

/// Takes each part of an answer.
type Receive<'a> = &'a mut dyn FnMut(Vec<u8>) -> Result<()>;

/// The application, for the length of one job.
pub struct Link<'a> {
    pub application: &'a mut Application,
    pub monitor: &'a Monitor,
    pub messages: &'a mut dyn Write,
}

/// How a request ended, if the socket held.
struct Answer {
    outcome: Result<()>,
    /// Spark has failed, or is still starting, and so cannot take another request.
    is_lost: bool,
}

/// What is kept from one heartbeat of a request to the next.
struct Progress {
    tasks_done_before: u64,
    /// `None` once a task has started, or the user has been told that none has.
    idle_since: Option<Instant>,
}

impl Link<'_> {
    pub fn start_job(&mut self, shipment: &Shipment) -> Result<()> {
        if let Some(request) = self.application.start_request.take() {
            self.start_spark(&request)?;
        }

        let files = serde_json::to_value(&shipment.files)?;
        let request = json!({"do": "job", "files": files, "environment": shipment.environment});
        self.ask(&request, &[&shipment.job], &mut |_| Ok(()))
    }

    fn start_spark(&mut self, request: &Value) -> Result<()> {
        let mut greeting = Vec::new();
        let outcome = self.ask(request, &[], &mut |text| {
            greeting = text;
            Ok(())
        });
        self.application.is_lost |= outcome.is_err();
        outcome?;

        self.tell(&without_secrets(&String::from_utf8_lossy(&greeting)));
        Ok(())
    }

    /// Runs a round, and gives each task's report. `parts` has the round, each task's input, and the side blocks.
    pub fn run_round(&mut self, request: &RoundRequest, parts: &[&[u8]], receive: Receive) -> Result<()> {
        let task_count = request.task_count as u64;
        self.monitor.task_count.fetch_add(task_count, Ordering::Relaxed);
        let tasks_done_before = self.monitor.tasks_done.load(Ordering::Relaxed);

        self.ask(&json!({"do": "round", "round": request}), parts, receive)?;
        self.monitor.tasks_done.store(tasks_done_before + task_count, Ordering::Relaxed);
        Ok(())
    }

    /// Gives each block of `source`.
    pub fn fetch(&mut self, source: &Partitions, receive: Receive) -> Result<()> {
        self.ask(&json!({"do": "fetch", "source": source}), &[], receive)
    }

    fn ask(&mut self, request: &Value, parts: &[&[u8]], receive: Receive) -> Result<()> {
        self.monitor.check_cancelled()?;

        // The application counts as lost until it has given a whole answer.
        self.application.is_lost = true;
        let answer = self.write_request(request, parts).and_then(|()| self.read_answer(request, receive));
        let Ok(answer) = answer else {
            return Err(self.application.process.early_end());
        };
        self.application.is_lost = answer.is_lost;

        self.monitor.check_cancelled()?;
        answer.outcome
    }

    fn write_request(&mut self, request: &Value, parts: &[&[u8]]) -> io::Result<()> {
        let mut out = BufWriter::new(self.application.socket.0.get_ref());

        for part in parts {
            frames::write(&mut out, frames::PART, part)?;
        }
        frames::write(&mut out, frames::END, request.to_string().as_bytes())?;
        out.flush()
    }

    /// Reads the whole answer whatever goes wrong, so that the next request finds the socket in step.
    fn read_answer(&mut self, request: &Value, receive: Receive) -> io::Result<Answer> {
        let tasks_done_before = self.monitor.tasks_done.load(Ordering::Relaxed);
        let mut progress = Progress { tasks_done_before, idle_since: Some(Instant::now()) };
        let mut answer = Answer { outcome: Ok(()), is_lost: false };

        loop {
            let (tag, contents) = frames::read(&mut self.application.socket.0)?;
            let is_cancelled = self.monitor.is_cancelled.load(Ordering::Relaxed);

            match tag {
                frames::END => return Ok(answer),
                // Spark cannot be told to stop starting, so the application is given up.
                frames::PROGRESS if is_cancelled && request["do"] == "start" => {
                    return Ok(Answer { outcome: Ok(()), is_lost: true });
                }
                frames::PROGRESS if is_cancelled => {
                    frames::write(self.application.socket.0.get_mut(), frames::CANCEL, &[])?;
                }
                frames::PROGRESS => self.note_progress(&contents, &mut progress)?,
                frames::TASK_FAILED => {
                    let error: Diagnostic = postcard::from_bytes(&contents).map_err(io::Error::other)?;
                    answer.outcome = Err(error.into());
                }
                // This is how a cancelled request ends.
                frames::SPARK_FAILED if is_cancelled => {}
                frames::SPARK_FAILED => {
                    let message = format!("Spark failed: {}", String::from_utf8_lossy(&contents));
                    answer = Answer { outcome: Err(self.application.process.failure(message)), is_lost: true };
                }
                _ if answer.outcome.is_ok() => answer.outcome = receive(contents),
                _ => {}
            }
        }
    }

    fn note_progress(&mut self, counts: &[u8], progress: &mut Progress) -> io::Result<()> {
        let [done, running]: [u64; 2] = serde_json::from_slice(counts)?;
        self.monitor.tasks_done.store(progress.tasks_done_before + done, Ordering::Relaxed);

        if done + running > 0 {
            progress.idle_since = None;
        } else if progress.idle_since.is_some_and(|since| since.elapsed() > STARVING) {
            progress.idle_since = None;
            let log = self.application.process.log();
            self.tell(&format!("waiting for Spark to provide executors; its log is {}", log.display()));
        }
        Ok(())
    }

    /// A message that cannot be shown is no reason to stop a job.
    fn tell(&mut self, message: &str) {
        let _ = writeln!(self.messages, "{message}");
    }
}
