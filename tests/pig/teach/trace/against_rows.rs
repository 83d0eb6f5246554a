//! Checks what a page says of rows against the rows themselves, which other checks compare with DUMP's.
//!
//! The page must have all the rows of each step.

use std::collections::{BTreeMap, BTreeSet};

use super::page::{Address, Band, Cell, Drawing, Group, Input, Item, Page, Step, claim, joined, text};

pub fn check(page: &Page) -> Result<(), String> {
    for (number, step) in page.steps.iter().enumerate() {
        check_step(page, number).map_err(|problem| format!("{}: {problem}", step.title))?;
    }
    Ok(())
}

fn check_step(page: &Page, number: usize) -> Result<(), String> {
    let step = &page.steps[number];
    claim!(step.size.starts_with(&format!("{} row", step.rows.len())), "its size is {}", step.size);

    for row in 0..step.rows.len() {
        check_origin(page, (number, row))?;
        check_fates(page, (number, row))?;
    }
    for input in &step.inputs {
        check_marks(page, step, input)?;
    }
    check_copied_columns(page, step)?;

    let Some(drawing) = page.drawing(step) else { return Ok(()) };
    drawing.senders.iter().try_for_each(|band| check_flows(page, band))?;
    drawing.reducers.as_ref().map_or(Ok(()), |reducers| check_shuffle(page, drawing, reducers))
}

fn rows_in_words(count: usize) -> String {
    format!("{count} row{}", if count == 1 { "" } else { "s" })
}

fn child_count(reader: &Step, row: Address) -> usize {
    reader.rows.iter().filter(|child| child.parents.contains(&row)).count()
}

fn ancestors(page: &Page, row: Address) -> BTreeSet<Address> {
    let mut found = BTreeSet::new();
    let mut open = vec![row];
    while let Some(row) = open.pop() {
        if found.insert(row) {
            open.extend(&page.row(row).parents);
        }
    }
    found
}

fn check_origin(page: &Page, address: Address) -> Result<(), String> {
    let step = &page.steps[address.0];
    let row = page.row(address);
    claim!(row.origin.contains("was loaded") == (step.keyword() == "LOAD"), "{}", row.origin);

    for input in &step.inputs {
        let count = row.parents.iter().filter(|parent| parent.0 == input.step).count();
        let words = format!("{} of `{}`", rows_in_words(count), page.steps[input.step].name);
        claim!(count == 0 || row.origin.contains(&words), "`{}` lacks {words}", row.origin);
    }

    // These operators give their parents' values as they are.
    if ["FILTER", "SPLIT", "LIMIT", "ORDER", "DISTINCT", "SAMPLE", "STORE"].contains(&step.keyword()) {
        let is_same = |parent: &Address| step.keyword() == "DISTINCT" || page.row(*parent).values == row.values;
        claim!(!row.parents.is_empty() && row.parents.iter().all(is_same), "a row differs from its parent");
    }
    Ok(())
}

fn check_fates(page: &Page, address: Address) -> Result<(), String> {
    let fates = page.row(address).fates.join(" ");
    let mut is_read = page.steps[address.0].keyword() == "STORE";

    for reader in &page.steps {
        let name = &reader.name;
        if reader.scalars.contains(&address.0) {
            is_read = true;
            claim!(fates.contains(&format!("`{name}` reads it as a scalar")), "{fates}");
        }
        if reader.inputs.iter().all(|input| input.step != address.0) {
            continue;
        }

        is_read = true;
        let expected = match (reader.keyword(), child_count(reader, address)) {
            ("STORE", _) => vec![format!("stored {}", reader.detail.as_ref().unwrap().split(", in ").next().unwrap())],
            ("STREAM", _) => vec![format!("given to the command of `{name}`")],
            _ if reader.title.starts_with("ASSERT") => vec![format!("`{name}` reads it")],
            (_, 0) if reader.has_gap() => vec![format!("What `{name}` does with it is not known")],
            (_, 0) => vec![format!("`{name}` leaves it out"), format!("does not take the branch `{name}`")],
            (_, count) => vec![format!(" {} of `{name}`", rows_in_words(count))],
        };
        claim!(expected.iter().any(|words| fates.contains(words)), "`{fates}` lacks {expected:?}");
    }

    claim!(is_read != fates.contains("No later step"), "{fates}");
    Ok(())
}

fn check_marks(page: &Page, step: &Step, input: &Input) -> Result<(), String> {
    let is_unknown = step.has_gap() || step.keyword() == "STREAM" || step.title.starts_with("ASSERT");

    for row in 0..page.steps[input.step].rows.len() {
        let address = (input.step, row);
        let mark = input.marks.iter().find(|mark| mark.row == row);
        let should_be_marked = !is_unknown && child_count(step, address) == 0;
        claim!(mark.is_some() == should_be_marked, "row {row} of its input is marked wrongly");

        let is_branch = |other: &&Step| other.keyword() == "SPLIT" && page.statement(other) == page.statement(step);
        let takers = page.steps.iter().filter(is_branch).filter(|other| child_count(other, address) > 0);
        let takers: Vec<&Step> = if step.keyword() == "SPLIT" { takers.collect() } else { Vec::new() };

        if let Some(mark) = mark {
            claim!(mark.is_dropped == takers.is_empty(), "row {row} of its input is marked `{}`", mark.text);
            claim!(takers.iter().all(|taker| mark.text.contains(&taker.name)), "`{}` lacks a branch", mark.text);
        }
    }
    Ok(())
}

/// A column of a FOREACH that is marked neither new nor changed has the value of a field that the input has.
fn check_copied_columns(page: &Page, step: &Step) -> Result<(), String> {
    let copied = step.columns.iter().enumerate().filter(|(_, column)| {
        step.keyword() == "FOREACH"
            && !column.kind.is_empty()
            && matches!(column.change.as_deref(), None | Some("renamed"))
    });

    for ((at, column), row) in copied.flat_map(|column| step.rows.iter().map(move |row| (column, row))) {
        let value = &row.values[at];
        let is_copy = value.is_null() || page.row(row.parents[0]).values.contains(value);
        claim!(is_copy, "`{}` is not marked, and has {value}", column.name);
    }
    Ok(())
}

fn rows_in(cell: &Cell) -> impl Iterator<Item = Address> {
    cell.items.iter().filter_map(|item| item.row)
}

/// What is drawn beside a row that is read was made from it.
fn check_flows(page: &Page, band: &Band) -> Result<(), String> {
    if band.lanes[0].phase == "hold" {
        return Ok(());
    }

    for flow in band.groups.iter().flat_map(|group| &group.flows) {
        let [read, made] = &flow[..] else { continue };
        let origin = read.items[0].row.unwrap();
        claim!(rows_in(made).all(|row| ancestors(page, row).contains(&origin)), "a row is beside another's origin");
    }
    Ok(())
}

/// The rows that an item is, or stands for.
fn rows_behind(item: &Item) -> impl Iterator<Item = Address> {
    item.row.into_iter().chain(item.sources.iter().copied())
}

fn sorted(rows: impl Iterator<Item = Address>) -> Vec<Address> {
    let mut rows: Vec<Address> = rows.collect();
    rows.sort_unstable();
    rows
}

fn check_shuffle(page: &Page, drawing: &Drawing, reducers: &Band) -> Result<(), String> {
    let shuffled = &page.steps[reducers.lanes[0].steps[0]];
    let shown = *reducers.lanes[1].steps.last().unwrap();
    let workers = || drawing.senders.iter().flat_map(|band| &band.groups);
    let sent = || workers().flat_map(|worker| &worker.flows).flat_map(|flow| &flow.last().unwrap().items);

    let input_rows =
        shuffled.inputs.iter().flat_map(|input| (0..page.steps[input.step].count).map(|row| (input.step, row)));
    let sent_rows: BTreeSet<Address> = sent().flat_map(rows_behind).collect();
    claim!(sent_rows == input_rows.collect(), "not every row of the input is sent");
    claim!(reducers.groups.len() == drawing.keys.len(), "a reducer is missing");

    let mut reduced_rows = BTreeSet::new();
    for (key, reducer) in reducers.groups.iter().enumerate() {
        let [arrived, reduced] = &reducer.flows[0][..] else { return Err("a reducer has two cells".to_owned()) };
        let arrived_rows = sorted(arrived.items.iter().flat_map(rows_behind));
        let key_text = text(&drawing.keys[key]);
        claim!(
            arrived_rows == sorted(sent().filter(|item| item.key == Some(key)).flat_map(rows_behind)),
            "at {key_text}"
        );

        for row in rows_in(reduced) {
            let own_ancestors = ancestors(page, row);
            let (_, made) = own_ancestors.iter().find(|(step, _)| *step == reducers.lanes[0].steps[0]).unwrap();
            let made = &shuffled.rows[*made];
            claim!(made.parents.iter().all(|parent| arrived_rows.contains(parent)), "{key_text} gives another's row");

            let is_group = ["GROUP", "COGROUP", "CUBE"].contains(&shuffled.keyword());
            claim!(!is_group || made.values[0] == drawing.keys[key], "{key_text} gives {}", joined(&made.values, ","));
            reduced_rows.insert(row);
        }
        check_totals(page, reducers, reducer)?;
    }

    let has_union = reducers.lanes[1].steps.iter().any(|&step| page.steps[step].keyword() == "UNION");
    let shows_totals = reducers.groups.iter().flat_map(|group| &group.flows[0][1].items).any(|item| item.row.is_none());
    claim!(has_union || shows_totals || reduced_rows.len() == page.steps[shown].count, "a reduced row is missing");
    Ok(())
}

/// Where a FOREACH only lists aggregates, the workers' whole numbers must come together as fields of its row.
fn check_totals(page: &Page, reducers: &Band, reducer: &Group) -> Result<(), String> {
    let [arrived, reduced] = &reducer.flows[0][..] else { return Ok(()) };
    let ([_, foreach], Some(row)) = (&reducers.lanes[1].steps[..], rows_in(reduced).next()) else { return Ok(()) };

    let shuffled = reducers.lanes[0].steps[0];
    let reader_count = page.steps.iter().filter(|step| step.inputs.iter().any(|input| input.step == shuffled)).count();
    let statement = page.statement(&page.steps[*foreach]);
    let only_lists = !statement.contains(['{', '+', '-', '*', '/', '?', '>', '<', '%']) && !statement.contains("AVG");
    if reader_count > 1 || page.steps[shuffled].inputs.len() > 1 || !only_lists || statement.contains("))") {
        return Ok(());
    }

    let mut partials: BTreeMap<(usize, &str), Vec<Option<i128>>> = BTreeMap::new();
    for (at, total) in arrived.items.iter().flat_map(|item| item.totals.iter().enumerate()) {
        if !total.value.is_null() {
            partials.entry((at, &total.name)).or_default().push(text(&total.value).parse().ok());
        }
    }

    let fields: Vec<String> = page.row(row).values.iter().map(text).collect();
    for ((_, name), values) in partials {
        let Some(values) = values.into_iter().collect::<Option<Vec<i128>>>() else { continue };
        let merged = match name {
            "MIN" => values.iter().copied().min(),
            "MAX" => values.iter().copied().max(),
            _ => Some(values.iter().sum()),
        };

        // A sum of longs wraps around.
        let forms = [merged.unwrap().to_string(), (merged.unwrap() as i64).to_string()];
        claim!(forms.iter().any(|form| fields.contains(form)), "{name} of {values:?} is not in {fields:?}");
    }
    Ok(())
}
