//! Reads the tables of the docs, which are compiled in, so that `help` says what they say.

const LANGUAGE: &str = include_str!("../../../docs/language.md");

/// Every page that has a table of settings.
const PAGES_WITH_SETTINGS: [&str; 8] = [
    include_str!("../../../docs/command-line.md"),
    include_str!("../../../docs/prompt.md"),
    include_str!("../../../docs/storage.md"),
    include_str!("../../../docs/formats.md"),
    include_str!("../../../docs/hive.md"),
    include_str!("../../../docs/places.md"),
    include_str!("../../../docs/cluster.md"),
    include_str!("../../../docs/teaching.md"),
];

/// A term, and what it means.
type Entry = (String, String);

/// Its cells are plain text.
struct Table {
    header: Vec<String>,
    rows: Vec<Vec<String>>,
}

fn tables(page: &str) -> Vec<Table> {
    let lines: Vec<&str> = page.lines().collect();
    let is_row = |line: &str| line.starts_with('|');

    let table = |block: &[&str]| match block {
        [header, _dashes, rows @ ..] if is_row(header) => {
            Some(Table { header: cells(header), rows: rows.iter().map(|row| cells(row)).collect() })
        }
        _ => None,
    };
    lines.chunk_by(|above, below| is_row(above) && is_row(below)).filter_map(table).collect()
}

fn cells(row: &str) -> Vec<String> {
    // A bar within a cell has a backslash before it, so it is never beside a space on both sides.
    let inside = row.trim().strip_prefix('|').and_then(|rest| rest.strip_suffix('|')).unwrap_or(row);
    let spaced = inside.replace("| |", "|  |");
    spaced.split(" | ").map(|cell| without_links(cell.trim()).replace("\\|", "|").replace('`', "")).collect()
}

/// `[text](address)` becomes `text`.
fn without_links(mut text: &str) -> String {
    let mut plain = String::new();

    while let Some((before, after)) = text.split_once("](")
        && let (Some(opening), Some((_address, rest))) = (before.rfind('['), after.split_once(')'))
    {
        plain += &before[..opening];
        plain += &before[opening + 1..];
        text = rest;
    }
    plain + text
}

/// Each row's first cell, and its others. Those are named by their headings, but for the one that is the row's meaning.
fn entries(table: Table) -> impl Iterator<Item = Entry> {
    let Table { header, rows } = table;

    rows.into_iter().map(move |row| {
        let mut parts = Vec::new();
        for (heading, cell) in header.iter().zip(&row).skip(1).filter(|(_, cell)| !cell.is_empty()) {
            match heading.as_str() {
                "meaning" | "result" | "effect" => parts.insert(0, cell.clone()),
                _ => parts.push(format!("({heading}: {cell})")),
            }
        }
        (row[0].clone(), parts.join(" "))
    })
}

/// The entries of the page's tables whose headings start so.
fn entries_under(page: &str, headings: &[&str]) -> Vec<Entry> {
    let is_wanted = |table: &Table| table.header.iter().take(headings.len()).eq(headings);
    tables(page).into_iter().filter(is_wanted).flat_map(entries).collect()
}

pub fn settings() -> Vec<Entry> {
    let of_page = |page: &str| [entries_under(page, &["setting"]), entries_under(page, &["key", "default"])].concat();
    PAGES_WITH_SETTINGS.into_iter().flat_map(of_page).collect()
}

pub fn statements() -> Vec<Entry> {
    entries_under(LANGUAGE, &["statement"])
}

pub fn date_letters() -> Vec<Entry> {
    entries_under(LANGUAGE, &["letters"])
}
