//! Reads the JSON in a trace page, which holds all that the page says. `assets/trace/types.js` describes it.

use serde::Deserialize;
use serde_json::Value as Json;

use crate::sandbox::Sandbox;

/// A step's number, and that of one of its rows.
pub type Address = (usize, usize);

#[derive(Deserialize)]
pub struct Page {
    pub remarks: Vec<String>,
    pub files: Vec<File>,
    pub steps: Vec<Step>,
    pub jobs: Vec<Job>,
    drawings: Vec<Option<Drawing>>,
}

#[derive(Deserialize)]
pub struct File {
    text: String,
}

#[derive(Deserialize)]
pub struct Step {
    pub title: String,
    pub name: String,
    pub alias: Option<String>,
    pub detail: Option<String>,
    pub places: Vec<Place>,
    pub notes: Vec<String>,
    pub inputs: Vec<Input>,
    pub scalars: Vec<usize>,
    pub columns: Vec<Column>,
    pub rows: Vec<Row>,
    pub count: usize,
    pub size: String,
    pub caveat: Option<String>,
    pub block: Option<Block>,
    pub placement: Placement,
}

#[derive(Deserialize)]
pub struct Place {
    file: usize,
    pub first: usize,
    last: usize,
}

#[derive(Deserialize)]
pub struct Input {
    pub step: usize,
    pub marks: Vec<Mark>,
}

#[derive(Deserialize)]
pub struct Mark {
    pub row: usize,
    pub is_dropped: bool,
    pub text: String,
}

#[derive(Deserialize)]
pub struct Column {
    pub name: String,
    pub kind: String,
    pub change: Option<String>,
    #[serde(default)]
    pub is_of_sample: bool,
}

#[derive(Deserialize)]
pub struct Row {
    pub values: Vec<Json>,
    pub parents: Vec<Address>,
    pub origin: String,
    pub fates: Vec<String>,
}

#[derive(Deserialize)]
pub struct Block {
    pub aliases: Vec<Column>,
    pub rows: Vec<Vec<Json>>,
}

#[derive(Deserialize)]
pub struct Placement {
    pub job: usize,
    pub sentences: Vec<String>,
    drawing: Option<usize>,
}

#[derive(Deserialize)]
pub struct Job {
    pub command: Option<String>,
    pub passes: Vec<Vec<Line>>,
}

#[derive(Deserialize)]
pub struct Line {
    pub phase: String,
    pub node: usize,
    pub step: Option<usize>,
    pub keyword: String,
}

#[derive(Deserialize)]
pub struct Drawing {
    pub keys: Vec<Json>,
    pub senders: Vec<Band>,
    pub reducers: Option<Band>,
}

#[derive(Deserialize)]
pub struct Band {
    pub lanes: Vec<Lane>,
    pub groups: Vec<Group>,
    pub remark: Option<String>,
}

#[derive(Deserialize)]
pub struct Lane {
    pub phase: String,
    pub passes: Vec<usize>,
    pub steps: Vec<usize>,
}

#[derive(Deserialize)]
pub struct Group {
    pub flows: Vec<Vec<Cell>>,
    pub combined: Option<Cell>,
}

#[derive(Deserialize)]
pub struct Cell {
    pub items: Vec<Item>,
    pub remark: Option<String>,
}

#[derive(Deserialize)]
pub struct Item {
    pub key: Option<usize>,
    pub row: Option<Address>,
    pub totals: Vec<Total>,
    pub sources: Vec<Address>,
}

#[derive(Deserialize)]
pub struct Total {
    pub name: String,
    pub value: Json,
}

/// As DUMP prints it.
pub fn text(value: &Json) -> String {
    let members = || joined(value["members"].as_array().unwrap(), ",");
    match value {
        Json::Null => String::new(),
        Json::String(text) => text.clone(),
        Json::Array(entry) => format!("{}#{}", text(&entry[0]), text(&entry[1])),
        _ if value["more"] != 0 => "…".to_owned(),
        _ if value["kind"] == "tuple" => format!("({})", members()),
        _ if value["kind"] == "bag" => format!("{{{}}}", members()),
        _ => format!("[{}]", members()),
    }
}

pub fn joined(values: &[Json], separator: &str) -> String {
    values.iter().map(text).collect::<Vec<_>>().join(separator)
}

impl Page {
    /// Traces the sandbox's `script.pig` into `page.html`.
    pub fn of(sandbox: &Sandbox, options: &[&str]) -> Page {
        sandbox.pig(&[&["trace", "script.pig", "-o", "page.html"], options].concat()).output();
        Page::read(sandbox)
    }

    pub fn read(sandbox: &Sandbox) -> Page {
        let html = sandbox.read("page.html");
        let (json, _) = html.split_once("id=\"trace\">").unwrap().1.split_once("</script>").unwrap();
        serde_json::from_str(json).unwrap()
    }

    /// The last step of this name.
    pub fn step(&self, name: &str) -> &Step {
        self.steps.iter().rfind(|step| step.name == name).unwrap()
    }

    pub fn row(&self, (step, row): Address) -> &Row {
        &self.steps[step].rows[row]
    }

    pub fn drawing(&self, step: &Step) -> Option<&Drawing> {
        self.drawings[step.placement.drawing?].as_ref()
    }

    /// The lines of the script that the page gives for a step.
    pub fn statement(&self, step: &Step) -> String {
        let Some(Place { file, first, last }) = step.places.first() else { return String::new() };
        self.files[*file].text.lines().take(last + 1).skip(*first).collect::<Vec<_>>().join("\n")
    }

    /// Whether it has every row of every step.
    pub fn is_whole(&self) -> bool {
        self.steps.iter().all(|step| step.count == step.rows.len())
    }
}

impl Step {
    pub fn keyword(&self) -> &str {
        let after_alias = self.title.rsplit(" = ").next().unwrap();
        after_alias.split(' ').next().unwrap()
    }

    /// Whether the page says that some of its rows are missing.
    pub fn has_gap(&self) -> bool {
        self.size.contains("known")
    }

    pub fn texts(&self, separator: &str) -> Vec<String> {
        self.rows.iter().map(|row| joined(&row.values, separator)).collect()
    }
}

impl Drawing {
    pub fn bands(&self) -> impl Iterator<Item = &Band> {
        self.senders.iter().chain(&self.reducers)
    }
}

/// Returns an error with this message from the function, unless the condition holds.
macro_rules! claim {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)+));
        }
    };
}
pub(super) use claim;
