//! Random well-typed scripts over dirty data must give the same rows however they are run.
//!
//! `SEEDS=5000` tries more than the usual few.

mod expressions;
mod input;
mod statements;

use fastrand::Rng;

use crate::cases::canonical;
use crate::sandbox::{Sandbox, TINY_BATCHES, TINY_MEMORY};
use input::Input;

const USUAL_SEEDS: u64 = 150;

/// The type of a field or a value.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Int,
    /// It is always a multiple of a quarter, so that sums are exact in any order.
    Double,
    Text,
    /// A bytearray.
    Raw,
    /// One instant comes in several zones.
    Datetime,
    /// One number comes in several scales.
    Decimal,
}

impl Kind {
    /// In the order of the input's columns.
    const ALL: [Kind; 6] = [Kind::Int, Kind::Double, Kind::Text, Kind::Raw, Kind::Datetime, Kind::Decimal];

    /// Whether equal values can look different. Any of them may stand for a group, so no script shows which does.
    fn has_spellings(self) -> bool {
        matches!(self, Kind::Datetime | Kind::Decimal)
    }
}

/// A script that is being written.
struct Generator {
    random: Rng,
    script: String,
    /// Those that a new statement may read.
    relations: Vec<statements::Relation>,
}

impl Generator {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn one_in(&mut self, chances: u8) -> bool {
        self.random.u8(..chances) == 0
    }
}

/// The options for each way of running a script. The first is the plainest.
fn ways_of_running() -> [Vec<&'static str>; 6] {
    [
        vec!["-t", "all", "-Dpig.exec.threads=1"],
        vec!["-Dpig.exec.threads=1"],
        TINY_BATCHES.to_vec(),
        [TINY_BATCHES, &["-t", "all"]].concat(),
        [TINY_MEMORY, &["-Dpig.memory.limit=20K"]].concat(),
        // Equal values are equal everywhere, so it makes no difference if each has one spelling.
        vec!["-Dpig.exec.threads=1", "-p", "TYPED=plain.txt"],
    ]
}

/// The rows of the two relations that the script stores.
fn run(sandbox: &Sandbox, script: &str, options: &[&str], folder: usize) -> Result<[Vec<String>; 2], String> {
    let out = format!("OUT={folder}");
    let run = sandbox.run_with(&[options, &["-p", &out]].concat(), script);
    if run.code != Some(0) {
        return Err(run.stderr);
    }

    Ok(["last", "other"].map(|name| {
        let stored = sandbox.stored(&format!("{folder}/{name}"));
        canonical(&Vec::from_iter(stored.lines().map(str::to_owned)), &[])
    }))
}

/// The script of one seed, and a sandbox with its inputs. The script stores under `$OUT`.
pub fn script_and_inputs(seed: u64) -> (String, Sandbox) {
    let mut random = Rng::with_seed(seed);
    let typed = Input::random(&mut random);
    let untyped = Input::random(&mut random);
    let script = Generator::script(random);

    let sandbox = Sandbox::new();
    sandbox.write("typed.txt", typed.dirty);
    sandbox.write("plain.txt", typed.plain);
    sandbox.write("untyped.txt", untyped.dirty);
    (script, sandbox)
}

/// Runs the script of one seed in every way, and says whether it gave rows to compare.
fn check(seed: u64) -> bool {
    let (script, sandbox) = script_and_inputs(seed);

    let mut expected = None;
    for (number, options) in ways_of_running().iter().enumerate() {
        let context = format!("seed {seed} with {options:?}:\n{script}");
        let rows = run(&sandbox, &script, options, number).unwrap_or_else(|error| panic!("{context}\n{error}"));

        assert_eq!(rows, *expected.get_or_insert_with(|| rows.clone()), "{context}");
    }
    expected.is_some_and(|[last, _]| !last.is_empty())
}

#[test]
fn every_way_of_running_gives_the_same_rows() {
    let seeds = std::env::var("SEEDS").map_or(USUAL_SEEDS, |seeds| seeds.parse().unwrap());

    let scripts_with_rows = (0..seeds).filter(|&seed| check(seed)).count() as u64;
    assert!(scripts_with_rows * 2 > seeds, "most scripts should give rows to compare");
}
