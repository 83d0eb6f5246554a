//! Guesses each field's type, and how it writes nulls, numbers and dates.
//!
//! A field is first judged by itself. What that leaves open, such as whether `1.234` has a decimal point, is settled by
//! the fields that leave no doubt, or else the field is text.

use anyhow::{Result, bail};

use super::dialect::{Cell, Delimiter, Quoting};
use super::markers::settle_markers;
use super::sample::{FieldSample, Sample};
use super::start::is_value;
use crate::storage::auto::dates::{self, Candidate, DateReader, Order};
use crate::storage::auto::numbers::{DecimalMark, NumberStyle, currency_of};
use crate::storage::auto::options::TableOptions;
use crate::storage::auto::{Survey, give, quoted};
use crate::storage::text::delimited::inference::{Look, is_finer_than_milliseconds};
use crate::syntax::{Diagnostic, Span};
use crate::types::{Field, Schema, Type};

/// Among numbers, booleans or dates, these stand for null too. In text they may mean anything.
const WEAK_MARKERS: [&str; 10] = ["-", "--", "?", ".", "None", "nan", "nil", "n.a.", "#N/A", "#NULL!"];
const LONGEST_MARKER: usize = 6;
/// This many values tell whether text is mostly numbers or dates.
const TRIAL_VALUES: usize = 32;

/// What a field's own values show.
enum Kind {
    /// The text is as a cast reads it.
    Plain(Look),
    /// With the look under each decimal mark that fits all of the values.
    Numbers {
        point: Option<Look>,
        comma: Option<Look>,
        currency: String,
    },
    IsoDates,
    Dates(Vec<Candidate>),
}

/// What the sample has of one field.
pub struct Column<'a> {
    /// The name from the file, and any from AS.
    pub names: Vec<&'a str>,
    pub declared_type: Option<&'a Type>,
    /// Those that are not markers for null.
    pub values: Vec<&'a [u8]>,
    /// The markers that were seen, each once.
    pub markers: Vec<Cell<'a>>,
    kind: Kind,
}

pub fn guess(names: Vec<String>, sample: &Sample, has_bare_header: bool, survey: &mut Survey) -> Result<Schema> {
    let options = survey.options.table.clone();
    let declared = survey.declared.map_or(&[][..], |schema| schema);
    refuse_unknown_fields(&options, &names, declared)?;

    let fields = names.iter().zip(&sample.fields).enumerate();
    let mut columns: Vec<Column> =
        fields.map(|(at, (name, field))| Column::of(name, declared.get(at), field, &options)).collect();

    // A program that quotes only some cells, and not its header, marks text that could be taken for something else.
    if has_bare_header && options.quoting == Some(Quoting::Double) {
        let marked =
            columns.iter_mut().zip(&sample.fields).filter(|(column, field)| column.is_marked_as_text(field, &options));
        marked.for_each(|(column, _)| column.kind = Kind::Plain(Look::Code));
    }
    let habits = Habits::of(&columns);

    let types: Vec<Type> = columns.iter().map(|column| column.settle(&habits, survey)).collect();
    settle_markers(&columns, &types, &options, survey);
    share_decimal_comma(&columns, &types, &mut survey.options.table);

    // As with `-header`, a table with no rows is left untyped, so that any script can run on it.
    let type_or_none = |ty: Type| if sample.row_count == 0 { Type::Bytearray } else { ty };
    Ok(names.iter().zip(types).map(|(name, ty)| Field::named(name, type_or_none(ty))).collect())
}

fn refuse_unknown_fields(options: &TableOptions, names: &[String], declared: &[Field]) -> Result<()> {
    let known = || names.iter().chain(declared.iter().filter_map(|field| field.name.as_ref())).map(String::as_str);

    for (option, values) in options.by_field() {
        if let Some((field, _)) = values.fields.iter().find(|(field, _)| known().all(|name| name != field)) {
            let error = Diagnostic::new(Span::default(), format!("`{option}` names `{field}`, which is not a field"));
            bail!(error.note(format!("the fields are {}", names.join(", "))).suggest(field, known()));
        }
    }
    Ok(())
}

/// How the fields that leave no doubt write their values. It is `None` where there are none, or they disagree.
struct Habits {
    decimal: Option<DecimalMark>,
    has_decimal_points: bool,
    order: Option<Order>,
}

impl Habits {
    fn of(columns: &[Column]) -> Habits {
        let marks: Vec<DecimalMark> = columns.iter().filter_map(Column::sure_decimal_mark).collect();
        let sure_order = |column: &Column| match &column.kind {
            Kind::Dates(candidates) if candidates.len() == 1 => Some(candidates[0].order),
            _ => None,
        };
        let orders: Vec<Order> = columns
            .iter()
            .filter_map(sure_order)
            .filter(|order| matches!(order, Order::DayFirst | Order::MonthFirst))
            .collect();

        Habits {
            decimal: unanimous(&marks),
            has_decimal_points: marks.contains(&DecimalMark::Point),
            order: unanimous(&orders),
        }
    }
}

fn unanimous<T: Copy + PartialEq>(choices: &[T]) -> Option<T> {
    choices.first().copied().filter(|first| choices.iter().all(|choice| choice == first))
}

impl<'a> Column<'a> {
    fn of(name: &'a str, declared: Option<&'a Field>, field: &'a FieldSample, options: &TableOptions) -> Column<'a> {
        let names: Vec<&str> = std::iter::once(name).chain(declared.and_then(|field| field.name.as_deref())).collect();
        let given = options.nulls.of(&names);
        let is_among = |markers: &mut dyn Iterator<Item = &str>, text: &[u8]| {
            markers.map(str::as_bytes).any(|marker| marker == text)
        };

        let mut values = Vec::new();
        let mut markers: Vec<Cell> = Vec::new();
        let mut look = Look::Missing;
        for cell in field.cells() {
            let is_surely_text = look == Look::Text && cell.text.len() > LONGEST_MARKER;
            let own = if is_surely_text { Look::Text } else { Look::of(cell.text) };
            let is_marker = own == Look::Missing
                || match given {
                    Some(given) => is_among(&mut given.split(','), cell.text),
                    None => {
                        own == Look::Text
                            && cell.text.len() <= LONGEST_MARKER
                            && is_among(&mut WEAK_MARKERS.into_iter(), cell.text)
                    }
                };

            if !is_marker {
                values.push(cell.text);
                look = look.joined(own);
            } else if markers.iter().all(|seen| (seen.text, seen.is_quoted) != (cell.text, cell.is_quoted)) {
                markers.push(cell);
            }
        }

        let kind = kind_of(look, &values, &names, options);
        let declared_type = declared.map(|field| &field.ty).filter(|ty| !ty.is_untyped());
        Column { names, declared_type, values, markers, kind }
    }

    pub fn name(&self) -> &'a str {
        self.names[self.names.len() - 1]
    }

    /// Whether all of its cells have quotes that no delimiter within them explains, and nothing gives it a type.
    fn is_marked_as_text(&self, field: &FieldSample, options: &TableOptions) -> bool {
        let is_explained =
            |cell: Cell| matches!(options.delimiter, Some(Delimiter::Byte(byte)) if cell.text.contains(&byte));
        let has_style = options.decimal.of(&self.names).or(options.date.of(&self.names)).is_some();
        self.declared_type.is_none() && !has_style && field.cells().all(|cell| cell.is_quoted && !is_explained(cell))
    }

    fn first_marked(&self) -> Option<&'a [u8]> {
        self.values.iter().copied().find(|value| value.contains(&b'.') || value.contains(&b','))
    }

    fn sure_decimal_mark(&self) -> Option<DecimalMark> {
        match self.kind {
            Kind::Plain(Look::Double) => Some(DecimalMark::Point),
            Kind::Numbers { point: Some(Look::Double), comma: None, .. } => Some(DecimalMark::Point),
            Kind::Numbers { point: None, comma: Some(Look::Double), .. } => Some(DecimalMark::Comma),
            _ => None,
        }
    }

    /// Gives the type, and sets the options that reading it needs.
    fn settle(&self, habits: &Habits, survey: &mut Survey) -> Type {
        if self.declared_type == Some(&Type::Chararray) {
            return Type::Chararray;
        }

        match &self.kind {
            Kind::Plain(Look::Text) => {
                self.note_odd_value(survey);
                Type::Chararray
            }
            Kind::Plain(look) => look.to_type(),
            Kind::Numbers { point, comma, currency } => self.settle_numbers(*point, *comma, currency, habits, survey),
            Kind::IsoDates => {
                let finest = self.values.iter().find(|value| is_finer_than_milliseconds(value));
                if let (Some(value), None) = (finest, self.declared_type) {
                    survey.note_fine_time(self.name(), value);
                }
                if survey.options.table.date.all.is_some() {
                    survey.options.table.date.set(self.name(), dates::ISO);
                }
                Type::DateTime
            }
            Kind::Dates(candidates) => self.settle_dates(candidates, habits, survey),
        }
    }

    fn settle_numbers(
        &self,
        point: Option<Look>,
        comma: Option<Look>,
        currency: &str,
        habits: &Habits,
        survey: &mut Survey,
    ) -> Type {
        let options = &mut survey.options.table;
        let is_plain = self.values.iter().all(|value| Look::of(value).is_number());
        let given = options.decimal.of(&self.names).and_then(|mark| DecimalMark::named(mark).ok());

        let mark = match (point, comma) {
            _ if given.is_some() => given,
            (Some(_), None) => Some(DecimalMark::Point),
            // Beside decimal points, `1,2` is as likely to be a list.
            (None, _) => Some(DecimalMark::Comma).filter(|_| !habits.has_decimal_points),
            _ if self.first_marked().is_none() => Some(DecimalMark::Point),
            _ if habits.decimal.is_some() => habits.decimal,
            // Semicolons are for the lands that write decimal commas.
            _ if is_plain => Some(DecimalMark::Point).filter(|_| options.delimiter != Some(Delimiter::Byte(b';'))),
            _ => Some(DecimalMark::Point).filter(|_| self.has_commas_for_thousands()),
        };
        let Some(mark) = mark else {
            let example = String::from_utf8_lossy(self.first_marked().unwrap_or_default());
            let message =
                format!("`{}` is text, since nothing shows whether '{example}' has a decimal mark", self.name());
            let option = |mark: char| format!("-decimal {}={mark}", self.name());
            let help = format!(
                "{} if decimals follow a point, or {} if they follow a comma",
                give(&option('.')),
                quoted(&option(','))
            );
            survey.note(message, help);
            return Type::Chararray;
        };

        if given.is_none() && (mark == DecimalMark::Comma || !is_plain) {
            options.decimal.set(self.name(), mark.sign());
        }
        if !currency.is_empty() && options.currency.of(&self.names).is_none() {
            options.currency.set(self.name(), currency);
        }
        (if mark == DecimalMark::Point { point } else { comma }).unwrap_or(Look::Text).to_type()
    }

    /// A program that writes `12,500` for twelve and a half would write `950,000` too, and not `950`.
    fn has_commas_for_thousands(&self) -> bool {
        let is_round = |value: &&[u8]| value.contains(&b',') && value.ends_with(b"0");
        let is_bare = |value: &&[u8]| !value.contains(&b',') && !value.contains(&b'.') && *value != b"0";
        self.values.iter().any(is_round) && self.values.iter().any(is_bare)
    }

    fn settle_dates(&self, candidates: &[Candidate], habits: &Habits, survey: &mut Survey) -> Type {
        let is_sure = |candidate: &&Candidate| match candidate.order {
            Order::Plain => true,
            Order::Unknown => false,
            order => candidates.len() == 1 || habits.order == Some(order),
        };
        if let Some(candidate) = candidates.iter().find(is_sure) {
            if survey.options.table.date.of(&self.names) != Some(&candidate.pattern) {
                survey.options.table.date.set(self.name(), &candidate.pattern);
            }
            return Type::DateTime;
        }

        let doubt = if candidates[0].order == Order::Unknown {
            "their century, nor which number is the year"
        } else {
            "whether the day or the month is first"
        };
        let message = format!(
            "`{}` is text, since dates such as '{}' do not show {doubt}",
            self.name(),
            String::from_utf8_lossy(self.values[0])
        );
        let options: Vec<String> =
            candidates.iter().map(|candidate| format!("-date {}={}", self.name(), candidate.pattern)).collect();
        let others: String = options[1..].iter().map(|option| format!(" or {}", quoted(option))).collect();
        survey.note(message, format!("for datetimes, {}{others}", give(&options[0])));
        Type::Chararray
    }

    /// One stray word makes text of a field of numbers, which ORDER and MAX then take as text.
    fn note_odd_value(&self, survey: &mut Survey) {
        let trial = || self.values.iter().step_by(self.values.len().div_ceil(TRIAL_VALUES).max(1));
        let is_typed = |value: &[u8]| is_value(value) && Look::of(value) != Look::Code;
        if self.declared_type.is_some() || trial().filter(|value| is_typed(value)).count() * 2 <= trial().count() {
            return;
        }

        let name = self.name();
        let shown = |value: &[u8]| format!("{:.40}", String::from_utf8_lossy(value));
        let (message, help) = match self.values.iter().find(|value| !is_value(value)) {
            Some(odd) => (
                format!("`{name}` is text and sorts as text, since '{}' is among its numbers or dates", shown(odd)),
                format!(
                    "if that stands for null, {}; a type in AS makes null of all that does not fit",
                    give(&format!("-null {name}={}", shown(odd)))
                ),
            ),
            // Digits that a number would not keep are meant as text.
            None if self.values.iter().any(|value| Look::of(value) == Look::Code) => return,
            None => (
                format!(
                    "`{name}` is text and sorts as text, since values such as '{}' are not all written one way",
                    shown(self.values[0])
                ),
                "give it a type in AS, with `-decimal` or `-date` if it needs one; what does not fit is then null"
                    .to_owned(),
            ),
        };
        survey.note(message, help);
    }
}

fn kind_of(look: Look, values: &[&[u8]], names: &[&str], options: &TableOptions) -> Kind {
    if look == Look::Missing {
        return Kind::Plain(look);
    }
    if let Some(pattern) = options.date.of(names) {
        let is_own = options.date.all.as_deref() != Some(pattern);
        if is_own || DateReader::of_pattern(pattern).is_ok_and(|reader| reader.reads_all(values)) {
            return Kind::Dates(vec![Candidate { pattern: pattern.to_owned(), order: Order::Plain }]);
        }
    }
    if !matches!(look, Look::Double | Look::Text) {
        return Kind::Plain(look);
    }

    if let Some(numbers) = numbers_in(look, values, names, options) {
        return numbers;
    }
    if look == Look::Double {
        // Decimal points do not fit a decimal comma that is given.
        return Kind::Plain(if options.decimal.of(names) == Some(",") { Look::Text } else { look });
    }
    if DateReader::default().reads_all(values) {
        return Kind::IsoDates;
    }
    match dates::candidates(values) {
        candidates if candidates.is_empty() => Kind::Plain(Look::Text),
        candidates => Kind::Dates(candidates),
    }
}

/// `None` also for plain doubles that can be read in no other way.
fn numbers_in(look: Look, values: &[&[u8]], names: &[&str], options: &TableOptions) -> Option<Kind> {
    let currency = options.currency.of(names).map_or_else(|| currency_of(values), str::to_owned);
    let look_with = |decimal: DecimalMark| {
        let is_allowed = options.decimal.of(names).is_none_or(|given| given.starts_with(decimal.sign()));
        if is_allowed { NumberStyle { decimal, currency: currency.clone() }.look_of(values) } else { None }
    };

    let comma = look_with(DecimalMark::Comma);
    if look == Look::Double && comma.is_none() {
        return None;
    }
    let point = look_with(DecimalMark::Point);

    // Telephone numbers and addresses come in groups of three too, but all of one length.
    let is_grouped_code = point.or(comma) == Some(Look::Long)
        && currency.is_empty()
        && options.decimal.of(names).is_none()
        && values.iter().all(|value| value.len() == values[0].len() && !value.contains(&b','));
    (point.or(comma).is_some() && !is_grouped_code).then_some(Kind::Numbers { point, comma, currency })
}

/// One option serves a file whose fractions all have commas.
fn share_decimal_comma(columns: &[Column], types: &[Type], options: &mut TableOptions) {
    let marks = &options.decimal;
    let are_all_commas = marks.fields.iter().all(|(_, mark)| mark == ",")
        && columns.iter().zip(types).all(|(column, ty)| *ty != Type::Double || marks.of(&column.names).is_some());

    if marks.all.is_none() && marks.fields.len() > 1 && are_all_commas {
        options.decimal.fields.clear();
        options.decimal.all = Some(",".to_owned());
    }
}
