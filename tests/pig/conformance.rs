//! The cases recorded from Apache Pig, in each of the engine's modes. `CASE=join/` runs only those so named.

use crate::cases::{Case, all_cases, cases_in};
use crate::sandbox::{TINY_BATCHES, TINY_MEMORY};

fn check(cases: Vec<Case>, options: impl Fn(usize) -> Vec<String>) {
    let (wanted, mut failures) = (std::env::var("CASE").unwrap_or_default(), Vec::new());
    let mut known = all_cases().into_iter().chain(cases_in("drivers"));
    assert!(known.any(|case| case.name.contains(&wanted)), "no case has `{wanted}` in its name");

    for (index, case) in cases.iter().enumerate().filter(|(_, case)| case.name.contains(&wanted)) {
        let outcome = case.run(&options(index).iter().map(String::as_str).collect::<Vec<_>>());
        failures.extend(outcome.err().map(|problem| format!("{}: {problem}", case.name)));
    }
    assert!(failures.is_empty(), "{} cases differ:\n{}", failures.len(), failures.join("\n"));
}

fn owned(options: &[&str]) -> Vec<String> {
    options.iter().map(|&option| option.to_owned()).collect()
}

#[test]
fn by_default() {
    check(all_cases(), |_| Vec::new());
}

#[test]
fn drivers_in_python() {
    check(cases_in("drivers"), |_| Vec::new());
}

#[test]
fn without_the_optimizer() {
    check(all_cases(), |_| owned(&["-t", "all"]));
}

#[test]
fn in_batches_of_one_to_three_rows() {
    check(all_cases(), |index| vec![format!("-Dpig.exec.batch.rows={}", 1 + index % 3)]);
}

#[test]
fn when_everything_spills() {
    check(all_cases(), |_| owned(&["-Dpig.memory.limit=0"]));
}

/// After a delete the whole script is checked ahead, which must neither refuse it nor change what it does.
#[test]
fn after_a_delete() {
    let mut cases = all_cases();
    cases.iter_mut().for_each(|case| case.start_with("rmf nothing"));
    check(cases, |_| Vec::new());
}

/// The cases whose results depend on the input being small, and so on its being one task or sorted by key.
fn as_if_large() -> Vec<Case> {
    let mut cases = all_cases();
    cases.retain(|case| !case.name.contains("uniqueid") && !case.name.contains("random_with_seed"));
    cases.iter_mut().filter(|case| case.name.starts_with("group/key_order")).for_each(|case| case.flags.clear());
    cases
}

#[test]
fn in_many_tasks() {
    check(as_if_large(), |_| owned(TINY_BATCHES));
}

#[test]
fn in_many_partitions_with_every_bag_on_disk() {
    check(as_if_large(), |index| {
        owned(&[TINY_MEMORY, if index % 2 == 0 { &[] } else { &["-t", "Combiner"] }].concat())
    });
}
