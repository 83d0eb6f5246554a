//! Tells a misspelt `pig.*` setting from one of a script's own.

/// The settings that have a meaning here.
const OURS: [&str; 29] = [
    "pig.additional.jars",
    "pig.additional.jars.uris",
    "pig.datetime.default.tz",
    "pig.default.load.func",
    "pig.default.store.func",
    "pig.display.width",
    "pig.error-handling.enabled",
    "pig.error-handling.error.threshold",
    "pig.error-handling.min.error.records",
    "pig.exec.batch.rows",
    "pig.exec.small.input",
    "pig.exec.split.size",
    "pig.exec.threads",
    "pig.illustrate.rows",
    "pig.illustrate.seconds",
    "pig.import.search.path",
    "pig.input.encoding",
    "pig.load.default.statements",
    "pig.maxCombinedSplitSize",
    "pig.memory.limit",
    "pig.null.markers",
    "pig.optimizer.rules.disabled",
    "pig.pretty.print.schema",
    "pig.rejects.dir",
    "pig.rejects.limit",
    "pig.store.schema.disambiguate",
    "pig.streaming.environment",
    "pig.streaming.udf.python.command",
    "pig.temp.dir",
];

/// A key is taken for a slip if so few letters are wrong, or a quarter of them in a long one.
const FEW_LETTERS: usize = 2;

/// The setting that an unknown key most likely stands for.
pub fn misspelt_for(key: &str) -> Option<&'static str> {
    let lower = key.to_lowercase();
    let name = lower.strip_prefix("pig.")?;
    if OURS.contains(&key) {
        return None;
    }

    let likeness = |known: &'static str| {
        let known_name = known["pig.".len()..].to_lowercase();
        // `pig.threads` is as likely a slip as `pig.exec.thread`.
        let is_its_end = known_name.strip_suffix(name).is_some_and(|start| start.ends_with('.'));
        let allowed = FEW_LETTERS.max(known_name.len() / 4);

        let distance = match name.len().abs_diff(known_name.len()) <= allowed {
            _ if is_its_end => allowed,
            true => strsim::osa_distance(name, &known_name),
            false => return None,
        };
        (distance <= allowed).then_some((distance, known))
    };
    OURS.into_iter().filter_map(likeness).min().map(|(_, known)| known)
}
