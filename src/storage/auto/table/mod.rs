//! Delimited text: guessing how a table is laid out, and reading it.

mod delimiters;
mod dialect;
mod fields;
mod markers;
mod reader;
mod sample;
mod start;

use anyhow::Result;
use arrow_buffer::Buffer;
use delimiters::{SEPARATOR_LINE, guess_delimiter, guess_quoting, is_quoted_properly, usual_width};
use dialect::Dialect;
pub use dialect::{Delimiter, Quoting};
pub use reader::TableLoader;
use sample::{Reading, Sample};
use start::{COMMENT, Row, Verdict, after_lines, first_rows, preface_len, verdict};

use super::format::{Format, is_part_file, suffix};
use super::options::TableOptions;
use super::{Survey, give};
use crate::storage::text::delimited::header::names;
use crate::storage::text::scan::lines::{Lines, first_chunk, lines_of};
use crate::storage::text::scan::sample::{Place, Stretch};
use crate::storage::{InputFile, Request};
use crate::types::{Field, Schema, Type};

/// For a table of one field, the first of these that it does not have.
const SPARE_DELIMITERS: [u8; 4] = [b',', b'\t', b';', 1];
const FEWEST_ROWS_ALL_QUOTED: usize = 10;
/// Cells are trimmed if this many in a hundred have a space beside them.
const PADDED_PERCENT: usize = 90;

/// Fills in the options, and returns the fields. Text that is no table is taken as lines.
pub fn guess(survey: &mut Survey) -> Result<Option<Schema>> {
    let head = first_chunk(&survey.files[0], &survey.request, &Lines)?;
    if !settle_delimiter(&head, survey) {
        survey.options.format = Some(Format::Lines);
        return Ok(Some([Field::named("line", Type::Chararray)].into()));
    }
    let stretches = settle_quotes(&head, survey)?;
    let dialect = Dialect::of(&survey.options.table)?;

    let starts = stretches.iter().filter(|stretch| stretch.place == Place::FileStart);
    let heads: Vec<&Buffer> = starts.map(|stretch| &stretch.text).collect();
    let rows = heads.first().map(|head| table_rows(head, &dialect, survey)).unwrap_or_default();
    if rows.iter().all(Row::is_blank) {
        return Ok(None);
    }
    let has_header = settle_header(&rows, &heads, &dialect, survey);

    let headings = if has_header { rows[0].cells.clone() } else { Vec::new() };
    let data = rows.iter().skip(has_header.into()).filter(|row| !row.is_blank() && !row.is_comment());
    let width = usual_width(data).unwrap_or(rows[0].cells.len());
    let markers = survey.request.config.null_markers();
    let mut sample = Sample::of(
        stretches,
        &Reading { dialect: &dialect, options: &survey.options.table, headings: &headings, width, markers },
    );

    if sample.repeats_header {
        note_repeated_header(&rows[0], &dialect, survey);
    }
    let names = names(&settle_width(has_header.then(|| &rows[0]), width, &mut sample, survey));
    let has_bare_header = has_header && !rows[0].is_all_quoted;
    settle_idle_quotes(&sample, has_bare_header, &mut survey.options.table);
    settle_from_sample(&sample, survey);
    fields::guess(names, &sample, has_bare_header, survey).map(Some)
}

/// Returns false if the text is no table, and nothing says that it should be one.
fn settle_delimiter(head: &Buffer, survey: &mut Survey) -> bool {
    let options = &mut survey.options.table;
    let is_named_table = matches!(suffix(&survey.files[0]).as_str(), "csv" | "tsv" | "tab" | "psv");
    let table = after_lines(head, options.skip.unwrap_or(0));

    let delimiter = options.delimiter.clone().or_else(|| guess_delimiter(&table, options.quoting, is_named_table));
    let must_be_table = is_named_table || survey.is_format_given || *options != TableOptions::default();
    if delimiter.is_none() && !must_be_table && !has_values(head) {
        return false;
    }
    options.delimiter = Some(delimiter.unwrap_or_else(|| spare_delimiter(&table)));
    true
}

/// Returns the stretches of the sample, which end where the head's quotes let records end.
fn settle_quotes(head: &Buffer, survey: &mut Survey) -> Result<Vec<Stretch>> {
    let options = &mut survey.options.table;
    let delimiter = Dialect::of(options)?.delimiter;
    let quoting_in = |text: &Buffer| guess_quoting(text, &delimiter);

    if options.is_multiline != Some(true) {
        options.quoting = options.quoting.or_else(|| quoting_in(head));
    }
    let stretches = sample::stretches(survey.files, &Dialect::of(options)?, &survey.request)?;

    if options.is_multiline != Some(true) {
        options.quoting = options.quoting.or_else(|| stretches.iter().find_map(|stretch| quoting_in(&stretch.text)));
    }
    let dialect = Dialect::of(options)?;
    if stretches.first().is_some_and(|first| is_quoted_properly(&first.text, &dialect)) {
        options.is_multiline.get_or_insert(true);
    }
    options.quoting = dialect.quoting;
    Ok(stretches)
}

/// Whether a file with no delimiter is a list of numbers or dates, and not just lines.
fn has_values(head: &Buffer) -> bool {
    const LINES_TRIED: usize = 20;

    let lines: Vec<&[u8]> = lines_of(head).take(LINES_TRIED).collect();
    lines.iter().filter(|line| start::is_value(line.trim_ascii())).count() * 2 > lines.len()
}

fn spare_delimiter(head: &Buffer) -> Delimiter {
    let cuts_no_row = |delimiter: &Delimiter| {
        let dialect = Dialect::new(delimiter, guess_quoting(head, delimiter));
        first_rows(head, &dialect).iter().all(|row| row.cells.len() == 1)
    };
    SPARE_DELIMITERS.map(Delimiter::Byte).into_iter().find(cuts_no_row).unwrap_or(Delimiter::Byte(b','))
}

/// The first rows of the table itself. It settles how many lines are above them.
fn table_rows(head: &Buffer, dialect: &Dialect, survey: &mut Survey) -> Vec<Row> {
    if let Some(lines) = survey.options.table.skip {
        let rows = first_rows(&after_lines(head, lines), dialect);
        return rows.into_iter().skip_while(Row::is_blank).collect();
    }

    let mut rows = first_rows(head, dialect);
    let preface_len = preface_len(&rows);
    let Some(lines) = rows.get(preface_len).map(|row| row.line).filter(|&lines| lines > 0) else { return rows };

    // Only a header tells where the table starts in each further file.
    if survey.files.len() > 1 && verdict(&rows[preface_len..]) == Verdict::Data {
        return rows;
    }
    survey.options.table.skip = Some(lines);

    let is_worth_a_note =
        |(row, line): &(&Row, &[u8])| !row.is_blank() && !row.is_comment() && !line.starts_with(SEPARATOR_LINE);
    if let Some((_, title)) = rows[..preface_len].iter().zip(lines_of(head)).find(is_worth_a_note) {
        let message = format!(
            "the table is taken to start at line {}, under '{:.60}'",
            lines + 1,
            String::from_utf8_lossy(title)
        );
        survey.note(message, format!("{}, or the right number of lines above it", give(&format!("-skip {lines}"))));
    }
    rows.split_off(preface_len)
}

/// `heads` has the start of each file in the sample.
fn settle_header(rows: &[Row], heads: &[&Buffer], dialect: &Dialect, survey: &mut Survey) -> bool {
    if let Some(given) = survey.options.table.has_header {
        return given;
    }

    let first = &rows[0];
    let is_in = |head: &&&Buffer| first_rows(head, dialect).iter().any(|row| row.cells == first.cells);
    let is_declared =
        survey.declared.is_some_and(|declared| start::gives_names(&first.cells, &Vec::from_iter(declared.names())));

    let has_header = match verdict(rows) {
        Verdict::Header => true,
        _ if is_declared => true,
        Verdict::Data => false,
        Verdict::Doubtful if heads.len() > 1 => heads[1..].iter().any(|head| is_in(&head)),
        Verdict::Doubtful => {
            let has_header = !is_part_file(&survey.files[0]);
            let (taken, option, other) = if has_header {
                ("the names of the fields", "-header", "-noheader")
            } else {
                ("a row", "-noheader", "-header")
            };

            let cells = String::from_utf8_lossy(&first.cells.join(&b',')).into_owned();
            let message = format!("'{cells:.60}' is taken for {taken}, though nothing shows whether it is a header");
            survey.note(message, format!("{} if that is right, and else '{other}'", give(option)));
            has_header
        }
    };
    survey.options.table.has_header = Some(has_header);
    has_header
}

/// Settles the number of fields, and returns a heading for each. `width` is that of most rows.
fn settle_width(header: Option<&Row>, width: usize, sample: &mut Sample, survey: &mut Survey) -> Vec<Vec<u8>> {
    let options = &mut survey.options.table;
    let mut headings = header.map(|row| row.cells.clone()).unwrap_or_default();
    let line_width = if header.is_some() { headings.len().max(width) } else { sample.fields.len().max(width) };

    let is_last_empty = headings.get(line_width - 1).is_none_or(Vec::is_empty)
        && sample.fields.get(line_width - 1).is_none_or(|field| field.is_empty());
    if options.has_trailing.unwrap_or(is_last_empty && line_width > 1) {
        options.has_trailing = Some(true);
        let field_count = (line_width - 1).max(1);
        headings.resize(if header.is_some() { field_count.min(headings.len()) } else { field_count }, Vec::new());
    } else if let Some(header) = header {
        // R has no heading above the names of its rows. But a comma too many is more likely to be one within a value.
        let may_be_from_r = header.is_all_quoted || options.delimiter != Some(Delimiter::Byte(b','));
        if may_be_from_r && headings.len() + 1 == width && sample.are_all_usual {
            headings.insert(0, Vec::new());
            if survey.declared.is_none() {
                let message = "the header has one name too few, so the first field is taken for the names of the rows";
                survey.note(message.to_owned(), "if another field lacks its name, name them all in AS".to_owned());
            }
        }
    } else {
        headings.resize(line_width, Vec::new());
    }

    sample.fields.resize_with(headings.len(), Default::default);
    headings
}

/// Files that have been joined end to end have their headers among the rows.
fn note_repeated_header(header: &Row, dialect: &Dialect, survey: &mut Survey) {
    const HEADINGS_QUOTED: usize = 3;

    let quote = if header.is_all_quoted { "\"" } else { "" };
    let written = |cell: &Vec<u8>| format!("{quote}{}{quote}", String::from_utf8_lossy(cell));
    let headings: Vec<String> = header.cells.iter().take(HEADINGS_QUOTED).map(written).collect();

    let option = format!("-comment {}", headings.join(&char::from(dialect.csv().delimiter).to_string()));
    let message = "the header comes again among the rows, and is loaded as one of them".to_owned();
    survey.note(message, format!("to leave it out, {}", give(&option)));
}

/// Quotes say nothing about a cell if every cell has them. A few rows under a bare header may all have needed theirs.
fn settle_idle_quotes(sample: &Sample, has_bare_header: bool, options: &mut TableOptions) {
    let fewest_rows = if has_bare_header { FEWEST_ROWS_ALL_QUOTED } else { 1 };
    let are_all_quoted = !sample.has_unquoted && sample.row_count >= fewest_rows && sample.fields.len() > 1;

    if options.quoting == Some(Quoting::Double) && are_all_quoted {
        options.quoting = Some(Quoting::All);
    }
}

fn settle_from_sample(sample: &Sample, survey: &mut Survey) {
    let options = &mut survey.options.table;

    if sample.later_cells > 0 && sample.padded_cells * 100 >= sample.later_cells * PADDED_PERCENT {
        options.trims.get_or_insert(true);
    }

    let first_field = || sample.fields[0].cells();
    if let (None, Some(comment)) = (&options.comment, &sample.first_comment)
        && !first_field().any(|cell| !cell.is_quoted && cell.text.starts_with(COMMENT.as_bytes()))
    {
        options.comment = Some(COMMENT.to_owned());
        let message = format!("lines that start with `{COMMENT}`, such as '{comment:.60}', are left out");
        survey.note(message, format!("{} if that is right, and else '-nocomment'", give("-comment #")));
    }

    // Where every field has nulls, a row of nothing else is no surprise.
    let options = &mut survey.options.table;
    if sample.empty_rows > 0 && options.skips_empty.is_none() {
        let skips_empty = !sample.fields.iter().all(|field| field.has_null);
        options.skips_empty = Some(skips_empty);

        let (fate, option, other) = if skips_empty {
            ("left out", "-skipempty", "-noskipempty")
        } else {
            ("rows of nulls", "-noskipempty", "-skipempty")
        };
        let message = format!("empty rows, which have nothing but delimiters, are {fate}");
        survey.note(message, format!("{} if that is right, and else '{other}'", give(option)));
    }

    if let Some(total) = &sample.total {
        let message =
            format!("the last row starts with '{total}', so it may be a row of totals; it is loaded as any other");
        survey.note(message, format!("to leave it out, {}", give(&format!("-comment {total}"))));
    }
}

/// For part files that PigStorage has written with this schema.
pub fn pig_storage_arguments(file: &InputFile, schema: &Schema, request: &Request) -> Result<Vec<String>> {
    let head = first_chunk(file, request, &Lines)?;
    let delimiter = match guess_delimiter(&head, Some(Quoting::None), true) {
        Some(Delimiter::Byte(byte)) if schema.len() > 1 => byte,
        _ => b'\t',
    };

    let mut arguments = vec![char::from(delimiter).to_string()];
    let dialect = Dialect::new(&Delimiter::Byte(delimiter), Some(Quoting::None));
    dialect.each_row(Stretch { text: head, place: Place::FileStart }, |row| {
        if row.iter().map(|cell| cell.text).eq(schema.names().map(str::as_bytes)) {
            arguments.push("-header".to_owned());
        }
        false
    });
    Ok(arguments)
}
