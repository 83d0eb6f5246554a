//! The process in which one student's script is tested, and the grader's side of it.
//!
//! The process reads a `Job` from its standard input, and writes an `Observation` for each test, a line each. It is
//! never told what the tests expect, nor where the solution is. Its sessions may touch only their scratch trees.

use std::io::{BufRead, BufReader, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::is_data;
use super::limits::{Excess, Limits};
use crate::api::TestSetup;
use crate::shell::script_tests::{TestFile, refuse_driver, scratch_folder};
use crate::storage::ScratchTree;
use crate::teach::{Observation, ScriptTest};
use crate::{Engine, Permissions};

/// Starts pig as such a process.
pub const WORKER_OPTION: &str = "--grade-one-script";

const POLL_INTERVAL: Duration = Duration::from_millis(1);
/// The engine spills rows once they take this part of the limit, which leaves room for all that it does not count.
const MEMORY_PER_BUDGET: u64 = 4;

#[derive(Serialize, Deserialize)]
pub struct Job {
    /// The path of each of the student's scripts within the submission, and its text.
    pub scripts: Vec<(String, String)>,
    /// The one of those that is run.
    pub main_script: String,
    pub files: Vec<TestsToRun>,
    pub limits: Limits,
}

/// Some of the tests in one file.
#[derive(Clone, Serialize, Deserialize)]
pub struct TestsToRun {
    pub name: String,
    /// Without what it expects.
    pub text: String,
    pub folder: PathBuf,
    /// Each test's number in the file, and the real files that the script gets copies of.
    pub tests: Vec<(usize, Vec<PathBuf>)>,
}

/// What a process has found.
pub struct Findings {
    /// One for each test that it has finished, in order.
    pub observations: Vec<Observation>,
    /// Why it has finished no more, if any are left.
    pub ending: String,
}

impl Job {
    /// Fails only if the process cannot be started, which is not the student's fault.
    pub fn run(&self, is_cancelled: &AtomicBool) -> Result<Findings> {
        let holder = scratch_folder()?;
        let scratch = holder.path().join("work");
        std::fs::create_dir(&scratch)?;

        let mut input = tempfile::tempfile()?;
        input.write_all(&serde_json::to_vec(self)?)?;
        input.rewind()?;
        let mut output = tempfile::tempfile()?;

        let mut command = Command::new(std::env::current_exe()?);
        command.arg(WORKER_OPTION).current_dir(&scratch);
        command.env_clear().env("TMPDIR", &scratch).envs(std::env::var_os("TZ").map(|zone| ("TZ", zone)));
        command.stdin(input).stdout(output.try_clone()?).stderr(Stdio::null());

        let mut child = command.spawn().context("cannot start a process for a submission")?;
        let ending = match wait(&mut child, self.limits.time, is_cancelled)? {
            None => self.limits.describe_timeout(),
            Some(status) => match status.code().and_then(Excess::of_exit_code) {
                Some(excess) => self.limits.describe(excess),
                None => format!("pig ended unexpectedly ({status})"),
            },
        };

        // What cannot be removed is no reason to give no scores.
        let _ = flatten(&scratch, holder.path());

        // A process that was stopped may have left half a line.
        output.rewind()?;
        let lines = BufReader::new(output).lines();
        let observations = lines.map_while(|line| serde_json::from_str(&line.ok()?).ok()).collect();
        Ok(Findings { observations, ending })
    }
}

/// `None` if the process has had to be killed.
fn wait(child: &mut Child, time_limit: Duration, is_cancelled: &AtomicBool) -> Result<Option<ExitStatus>> {
    let started = Instant::now();

    while started.elapsed() < time_limit && !is_cancelled.load(Ordering::Relaxed) {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        std::thread::sleep(POLL_INTERVAL);
    }

    child.kill()?;
    child.wait()?;
    Ok(None)
}

/// Moves each folder within `tree` up into `holder`. Removing a tree takes stack and an open file for each level, and
/// a script can nest its folders deeper than the grader has of either.
fn flatten(tree: &Path, holder: &Path) -> std::io::Result<()> {
    let mut unvisited = vec![tree.to_owned()];
    let mut count = 0;

    while let Some(folder) = unvisited.pop() {
        for entry in std::fs::read_dir(folder)?.collect::<Result<Vec<_>, _>>()? {
            if entry.file_type()?.is_dir() {
                count += 1;
                let moved = holder.join(count.to_string());
                std::fs::rename(entry.path(), &moved)?;
                unvisited.push(moved);
            }
        }
    }
    Ok(())
}

/// The work of the process itself.
pub fn serve() -> Result<()> {
    let job: Job = serde_json::from_reader(std::io::stdin().lock())?;
    let scratch = std::env::temp_dir();
    job.limits.watch(scratch.clone());

    let engine = Engine::with_limits(1, (job.limits.memory_bytes / MEMORY_PER_BUDGET) as usize);
    for TestsToRun { name, text, folder, tests } in &job.files {
        let file = TestFile::parse(name.clone(), text.clone(), folder.clone())?;

        for (number, copied_files) in tests {
            let tree = scratch_folder()?;
            let observation = observe(&job, &engine, &file, &file.tests[*number], copied_files, tree.path())?;

            // The watch may have missed a short script's excess.
            job.limits.enforce(&scratch);
            let line = serde_json::to_string(&observation)?;
            if line.len() as u64 > job.limits.output_bytes {
                Excess::Output.end_process();
            }
            writeln!(std::io::stdout(), "{line}")?;
        }
    }
    Ok(())
}

fn observe(
    job: &Job,
    engine: &Engine,
    file: &TestFile,
    test: &ScriptTest,
    copied_files: &[PathBuf],
    scratch: &Path,
) -> Result<Observation> {
    let working_folder = ScratchTree::new(scratch, &file.folder, false).inside(&file.folder);
    for (name, text) in &job.scripts {
        let path = working_folder.join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(&path))?;
        std::fs::write(path, text)?;
    }

    let script = Path::new(&job.main_script);
    if let Err(refusal) = refuse_driver(&working_folder, script) {
        return Ok(Observation::could_not_run(format!("error: {refusal}")));
    }

    let mut session = engine.session();
    session.set_permissions(Permissions::none());
    file.add_to(&mut session);

    let setup = TestSetup {
        is_graded: true,
        copied_files: Some(copied_files),
        is_data: &is_data,
        ..file.setup(scratch, script)
    };
    Ok(session.observe(test, &setup))
}
