//! The EXPLAIN and ILLUSTRATE commands.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};

use super::commands::illustration::Screen;
use super::commands::{named, unquoted};
use super::{Failure, Mode, Session, in_script};
use crate::logical::{NodeId, Plan};
use crate::permissions::{Action, Purpose};
use crate::physical::Explanation;
use crate::storage::{shown, without_secrets};
use crate::syntax::pig::Parameters;
use crate::syntax::pig::ast::Quoted;
use crate::syntax::{Diagnostic, Located, Span};
use crate::teach::{Illustration, Tracer};

/// The options that both commands take, each with a value.
const OPTIONS: [&str; 4] = ["-script", "-param", "-param_file", "-out"];

/// The words after EXPLAIN or ILLUSTRATE.
#[derive(Default)]
struct Request<'w> {
    alias: Option<&'w Quoted>,
    script: Option<&'w str>,
    out: Option<&'w str>,
    /// In lower case.
    flags: Vec<String>,
    parameters: Parameters,
}

impl Request<'_> {
    fn has(&self, flag: &str) -> bool {
        self.flags.iter().any(|given| given == flag)
    }
}

impl Session {
    fn request<'w>(&mut self, words: &'w [Quoted], flags: &[&str]) -> Result<Request<'w>> {
        let (parameters, words) = self.take_parameters(words)?;
        let mut request = Request { parameters, ..Request::default() };
        // An alias may be named `analyze`.
        let is_only_alias = matches!(words[..], [only] if self.aliases.relations.contains_key(&only.text));

        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let mut value = || words.next().map(unquoted).context("this option needs a value").at(word.span);
            match word.text.to_lowercase().as_str() {
                "-script" => request.script = Some(value()?),
                "-out" => request.out = Some(value()?),
                flag if flags.contains(&flag) && !is_only_alias && !request.has(flag) => {
                    request.flags.push(flag.to_owned())
                }
                other if other.starts_with('-') || request.alias.is_some() => {
                    let options = [&OPTIONS, flags].concat();
                    let message = format!("this command takes one alias, and {}", options.join(", "));
                    bail!(Diagnostic::new(word.span, message).suggest(other, options));
                }
                _ => request.alias = Some(word),
            }
        }
        Ok(request)
    }

    /// Calls `work` with the outputs that a request is about. A script that it names leaves nothing behind.
    fn with_outputs(
        &mut self,
        request: &Request,
        span: Span,
        work: impl FnOnce(&mut Session, Vec<NodeId>) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let Some(script) = request.script else {
            let outputs = self.alias_or_stores(request, self.pending.clone(), span)?;
            return work(self, outputs);
        };

        self.on_trial(|session| {
            let first = session.plan.nodes.len();
            let path = session.places.path(script)?;
            let folder = session.places.folder.clone();
            session.aliases = Default::default();
            session.scripts.macros = Default::default();
            session.pending.clear();
            session.scripts.parameters = request.parameters.clone();

            session.options.mode = Mode::Plan;
            session.run_script_file(&path, script)?;
            let stores = session.plan.outputs().into_iter().filter(|&id| id >= first).collect();
            let outputs = session.alias_or_stores(request, stores, span)?;

            // `-out` is the caller's path, wherever the script has gone.
            session.places.folder = folder;
            work(session, outputs)
        })
    }

    /// The request's alias, or else `stores`, or else the last alias.
    fn alias_or_stores(&mut self, request: &Request, stores: Vec<NodeId>, span: Span) -> Result<Vec<NodeId>, Failure> {
        if request.alias.is_none() && !stores.is_empty() {
            return Ok(stores);
        }
        let relation = self.planned(|planner| planner.relation(&named(request.alias, span)))?;
        Ok(vec![self.collector(&relation, span)])
    }

    /// Prints `text`, or writes it where `-out` says. A folder gets a file named `name`.
    fn deliver(&mut self, request: &Request, name: &str, text: &str) -> Result<()> {
        let Some(out) = request.out else { return self.print(text.trim_end()) };
        let path = self.places.path(out)?;
        let path = if path.is_dir() { path.join(name) } else { path };

        self.places.check(&path, Action::Write)?;
        std::fs::write(&path, &*without_secrets(text)).with_context(|| format!("cannot write {}", shown(&path)))?;
        self.say(&format!("wrote {}", shown(&path)));
        Ok(())
    }

    pub(super) fn explain(&mut self, words: &[Quoted], span: Span) -> Result<(), Failure> {
        let request = self.request(words, &["analyze", "-dot", "-brief"]).map_err(in_script)?;
        self.with_outputs(&request, span, |session, outputs| Ok(session.explain_outputs(&request, &outputs)?))
    }

    /// HiveQL's EXPLAIN, which has no options but ANALYZE.
    pub(super) fn explain_query(&mut self, outputs: &[NodeId], is_analyzed: bool) -> Result<()> {
        let flags = if is_analyzed { vec!["analyze".to_owned()] } else { Vec::new() };
        self.explain_outputs(&Request { flags, ..Request::default() }, outputs)
    }

    fn explain_outputs(&mut self, request: &Request, outputs: &[NodeId]) -> Result<()> {
        let mut plan = self.plan_for(outputs)?;
        let found = self.find_inputs(&mut plan);

        let mut explanation = Explanation::new(plan, &self.properties.optimizer_options()?, request.has("-brief"));
        if request.has("analyze") {
            // A plan that is not run can be explained before its input exists.
            found?;

            explanation.passes = self.run_plan(explanation.plan_to_measure())?.passes;
        }

        if request.has("-dot") {
            self.deliver(request, "plan.dot", &explanation.to_dot())
        } else {
            self.deliver(request, "plan.txt", &explanation.to_text())
        }
    }

    pub(super) fn illustrate(&mut self, words: &[Quoted], span: Span) -> Result<(), Failure> {
        let request = self.request(words, &[]).map_err(in_script)?;
        self.with_outputs(&request, span, |session, outputs| Ok(session.illustrate_outputs(&request, &outputs)?))
    }

    fn illustrate_outputs(&mut self, request: &Request, outputs: &[NodeId]) -> Result<()> {
        let relations: Vec<NodeId> = outputs.iter().map(|&output| self.plan.nodes[output].inputs[0]).collect();
        let screen = Screen { width: if request.out.is_none() { self.screen_width() } else { None } };

        let text =
            self.with_illustration(&relations, |mut illustration| match illustration.tracer.unread.pop_last() {
                Some((_, error)) => Err(error),
                None => Ok(illustration.to_text(&screen)),
            })?;
        self.deliver(request, "illustration.txt", &text)
    }

    /// Follows a few rows through `nodes` and all that they read, and gives the result to `work`.
    pub(super) fn with_illustration<T>(
        &self,
        nodes: &[NodeId],
        work: impl FnOnce(Illustration) -> Result<T>,
    ) -> Result<T> {
        let mut plan = self.plan_for(nodes)?;
        self.expand_tables(&mut plan, &mut Vec::new())?;

        // Each input is looked for by itself, so that one that is missing does not hide the others.
        let mut unread = BTreeMap::new();
        for (id, node) in plan.nodes.iter_mut().enumerate().filter(|(_, node)| node.inputs.is_empty()) {
            let mut alone = Plan { nodes: vec![node.clone()] };
            unread.extend(self.find_inputs(&mut alone).err().map(|error| (id, error)));
            *node = alone.nodes.remove(0);
        }

        let runs_commands = self.gate().allows(Purpose::Command);
        let tracer = Tracer::new(&plan, unread, &self.registry, self.settings()?, runs_commands);
        let illustration = Illustration::new(tracer, &self.sources, self.properties.effort()?);
        self.check_cancelled()?;
        work(illustration)
    }
}
