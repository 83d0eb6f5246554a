//! Rewrites a Java regular expression in PCRE2's syntax. The two differ in classes, flags and a few escapes.

use std::iter::Peekable;
use std::str::Chars;

type Result<T> = std::result::Result<T, &'static str>;

const MAX_CLASS_DEPTH: usize = 50;

/// The texts of a pattern such as `.*one.*two`, which has no other special signs.
pub fn texts_between_wildcards(pattern: &str) -> Option<Vec<String>> {
    pattern.split(".*").map(literal).collect()
}

/// The text that a pattern without special signs looks for.
pub fn literal(pattern: &str) -> Option<String> {
    let (mut letters, mut text) = (pattern.chars(), String::new());
    while let Some(letter) = letters.next() {
        text.push(match letter {
            '\\' => letters.next().filter(char::is_ascii_punctuation)?,
            _ if ".$|()[]{}^?*+".contains(letter) => return None,
            _ => letter,
        });
    }
    Some(text)
}

#[derive(Clone, Copy)]
pub struct Variant {
    /// A match must be the whole text.
    pub is_whole: bool,
    /// Without this, the result is for ASCII text only.
    pub is_unicode: bool,
    /// It has callouts after each repeat and group and before each backreference, where its work can be counted.
    /// Its groups capture only if one is referred to, since with both, PCRE2 takes fewer short cuts.
    pub is_metered: bool,
}

pub fn translate(pattern: &str, variant: Variant) -> Result<String> {
    let mut translator =
        Translator { rest: pattern.chars().peekable(), flags: String::new(), variant, has_reference: false };
    let mut body = translator.body()?;
    if translator.flags.contains('x') {
        body.push('\n');
    }
    let properties = if translator.flags.contains('U') { "(*UCP)" } else { "" };
    if variant.is_metered && !translator.has_reference {
        body.insert_str(0, "(?n)");
    }
    Ok(if variant.is_whole {
        format!(r"(*ANYCRLF){properties}\A(?:{body})\z")
    } else {
        format!("(*ANYCRLF){properties}{body}")
    })
}

struct Translator<'a> {
    rest: Peekable<Chars<'a>>,
    /// Every flag that has been named so far.
    flags: String,
    variant: Variant,
    has_reference: bool,
}

enum Escape {
    Letter(char),
    /// What would go between the brackets of a class.
    Set {
        members: String,
        is_negated: bool,
    },
    Other(String),
}

fn code(letter: char) -> String {
    format!(r"\x{{{:X}}}", letter as u32)
}

fn bracketed(members: &str, is_negated: bool) -> String {
    format!("[{}{members}]", if is_negated { "^" } else { "" })
}

impl Translator<'_> {
    fn eat(&mut self, wanted: char) -> bool {
        self.rest.next_if_eq(&wanted).is_some()
    }

    fn until(&mut self, end: char) -> String {
        self.rest.by_ref().take_while(|&letter| letter != end).collect()
    }

    fn body(&mut self) -> Result<String> {
        let (mut out, mut open_groups) = (String::new(), Vec::new());
        while let Some(letter) = self.rest.next() {
            let mut start = out.len();
            out += &match letter {
                '\\' if self.eat('Q') => self.quoted().chars().map(|letter| self.letter(letter)).collect(),
                '\\' => match self.escape()? {
                    Escape::Letter(letter) => self.letter(letter),
                    Escape::Set { members, is_negated } => bracketed(&members, is_negated),
                    Escape::Other(text) => text,
                },
                '[' => self.class(0)?,
                '(' => {
                    open_groups.push(start);
                    self.group_start()?
                }
                ')' => {
                    start = open_groups.pop().ok_or("a closing parenthesis has no opening one")?;
                    ")".to_owned()
                }
                '#' if self.flags.contains('x') => {
                    self.until('\n');
                    String::new()
                }
                _ if letter.is_ascii() => letter.to_string(),
                _ => self.letter(letter),
            };
            if self.variant.is_metered {
                self.meter(letter, start, &mut out);
            }
        }
        Ok(out)
    }

    /// Adds a callout, if what was just written from `start` on can pass over much text or be tried in many ways.
    fn meter(&mut self, letter: char, start: usize, out: &mut String) {
        match (letter, &out.as_bytes()[start..]) {
            ('*' | '+' | '?' | '}' | ')', _) if !self.is_repeat_next() => *out += "(?C)",
            (')', _) | ('\\', br"\X") => {
                out.insert_str(start, "(?:");
                *out += "(?C))";
            }
            ('\\', &[b'\\', group @ (b'1'..=b'9' | b'k')]) => {
                self.has_reference = true;
                let is_plain = group != b'k' && !self.rest.clone().next().is_some_and(|next| next.is_ascii_digit());
                out.insert_str(start, &format!("(?C{})", if is_plain { group - b'0' } else { u8::MAX }));
            }
            _ => {}
        }
    }

    fn is_repeat_next(&self) -> bool {
        let mut rest = self.rest.clone();
        while let Some(letter) = rest.next() {
            match letter {
                '#' if self.flags.contains('x') => drop(rest.find(|&letter| letter == '\n')),
                _ if self.flags.contains('x') && letter.is_ascii_whitespace() => {}
                _ => return "*+?{".contains(letter),
            }
        }
        false
    }

    /// Java folds the case of other than ASCII letters only under `(?u)`.
    fn letter(&self, letter: char) -> String {
        let keeps_case = !letter.is_ascii() && self.flags.contains('i') && !self.flags.contains(['u', 'U']);
        if keeps_case { format!("(?-i:{})", code(letter)) } else { code(letter) }
    }

    fn quoted(&mut self) -> String {
        let mut text = String::new();
        while let Some(letter) = self.rest.next() {
            if letter == '\\' && self.eat('E') {
                break;
            }
            text.push(letter);
        }
        text
    }

    fn group_start(&mut self) -> Result<String> {
        if self.rest.peek() == Some(&'*') {
            return Err("`*` has nothing to repeat");
        }
        if !self.eat('?') {
            return Ok("(".to_owned());
        }
        let mut start = "(?".to_owned();
        while let Some(flag) = self.rest.next_if(|flag| "idmsuxU-".contains(*flag)) {
            self.flags.push(flag);
            start.extend(Some(flag).filter(|flag| !"duU".contains(*flag)));
        }
        Ok(start)
    }

    fn digits(&mut self, radix: u32, most: usize) -> Result<u32> {
        let digits: String = (0..most).map_while(|_| self.rest.next_if(|digit| digit.is_digit(radix))).collect();
        u32::from_str_radix(&digits, radix).map_err(|_| "an escape lacks its digits")
    }

    fn escape(&mut self) -> Result<Escape> {
        let letter = |code: u32| char::from_u32(code).map(Escape::Letter).ok_or("an escape names no character");
        let set = |members: &str| Ok(Escape::Set { members: members.to_owned(), is_negated: false });
        match self.rest.next().ok_or("it ends with a backslash")? {
            't' => letter(9),
            'n' => letter(10),
            'f' => letter(12),
            'r' => letter(13),
            'a' => letter(7),
            'e' => letter(27),
            'c' => letter(self.rest.next().ok_or("`\\c` lacks its letter")? as u32 ^ 64),
            '0' => letter(self.digits(8, 3)?),
            'x' if self.eat('{') => letter(u32::from_str_radix(&self.until('}'), 16).unwrap_or(u32::MAX)),
            'x' => letter(self.digits(16, 2)?),
            'u' => match self.digits(16, 4)? {
                high @ 0xD800..0xDC00 if self.eat('\\') && self.eat('u') => {
                    letter(0x1_0000 + ((high & 0x3FF) << 10) + (self.digits(16, 4)? & 0x3FF))
                }
                unit => letter(unit),
            },
            sign @ ('p' | 'P') => {
                let name = if self.eat('{') { self.until('}') } else { self.rest.next().into_iter().collect() };
                Ok(Escape::Set { members: property(&name, self.flags.contains('U'))?, is_negated: sign == 'P' })
            }
            class @ ('d' | 'D' | 's' | 'S' | 'w' | 'W' | 'h' | 'H' | 'v' | 'V') => set(&format!(r"\{class}")),
            // Java's word boundaries know all letters, though its `\w` does not.
            edge @ ('b' | 'B') if self.variant.is_unicode => {
                let (word, [after_word, after_other]) =
                    (r"[\p{L}\p{Nd}_]", if edge == 'b' { ['!', '='] } else { ['=', '!'] });
                Ok(Escape::Other(format!("(?:(?<={word})(?{after_word}{word})|(?<!{word})(?{after_other}{word}))")))
            }
            other @ ('1'..='9' | 'b' | 'B' | 'A' | 'G' | 'z' | 'Z' | 'R' | 'X' | 'k') => {
                Ok(Escape::Other(format!(r"\{other}")))
            }
            other if other.is_ascii_alphabetic() => Err("it has an escape that Java does not know"),
            other => Ok(Escape::Letter(other)),
        }
    }

    /// Reads a class after its `[`. Nested classes and `&&` become alternatives and lookaheads.
    fn class(&mut self, depth: usize) -> Result<String> {
        if depth > MAX_CLASS_DEPTH {
            return Err("its classes are nested too deeply");
        }
        let is_negated = self.eat('^');
        let (mut members, mut nested, mut required) = (String::new(), Vec::new(), String::new());
        let union = |members: &str, nested: &[String]| {
            let plain = (!members.is_empty()).then(|| bracketed(members, false));
            format!("(?:{})", plain.iter().chain(nested).map(String::as_str).collect::<Vec<_>>().join("|"))
        };
        let mut is_first = true;
        loop {
            match self.rest.next().ok_or("a class has no closing bracket")? {
                ']' if !is_first => break,
                '[' => nested.push(self.class(depth + 1)?),
                '&' if self.eat('&') => {
                    required += &format!("(?={})", union(&std::mem::take(&mut members), &std::mem::take(&mut nested)))
                }
                ' ' if self.flags.contains('x') => {}
                '\\' if self.eat('Q') => members.extend(self.quoted().chars().map(code)),
                '\\' => match self.escape()? {
                    Escape::Letter(first) => members += &self.range_from(first)?,
                    Escape::Set { members: more, is_negated: false } => members += &more,
                    Escape::Set { members, .. } => nested.push(bracketed(&members, true)),
                    Escape::Other(_) => return Err("a class holds an escape that cannot be in one"),
                },
                first => members += &self.range_from(first)?,
            }
            is_first = false;
        }
        if nested.is_empty() && required.is_empty() {
            return Ok(bracketed(&members, is_negated));
        }
        let class = format!("{required}{}", union(&members, &nested));
        Ok(if is_negated { format!("(?:(?!{class})(?s:.))") } else { format!("(?:{class})") })
    }

    fn range_from(&mut self, first: char) -> Result<String> {
        let mut ahead = self.rest.clone();
        if ahead.next() != Some('-') || matches!(ahead.next(), None | Some(']' | '[')) {
            return Ok(code(first));
        }
        let last = match self.rest.nth(1) {
            Some('\\') => self.escape()?,
            other => Escape::Letter(other.unwrap_or(first)),
        };
        let Escape::Letter(last) = last else { return Err("a range does not end with a character") };
        Ok(format!("{}-{}", code(first), code(last)))
    }
}

/// The members of `\p{name}`.
fn property(name: &str, posix_is_unicode: bool) -> Result<String> {
    const POSIX: [&str; 13] = [
        "Lower", "Upper", "ASCII", "Alpha", "Digit", "Alnum", "Punct", "Graph", "Print", "Blank", "Cntrl", "XDigit",
        "Space",
    ];
    const BLOCKS: [(&str, u32, u32); 17] = [
        ("basiclatin", 0, 0x7F),
        ("latin1supplement", 0x80, 0xFF),
        ("latinextendeda", 0x100, 0x17F),
        ("latinextendedb", 0x180, 0x24F),
        ("combiningdiacriticalmarks", 0x300, 0x36F),
        ("greek", 0x370, 0x3FF),
        ("cyrillic", 0x400, 0x4FF),
        ("hebrew", 0x590, 0x5FF),
        ("arabic", 0x600, 0x6FF),
        ("devanagari", 0x900, 0x97F),
        ("thai", 0xE00, 0xE7F),
        ("generalpunctuation", 0x2000, 0x206F),
        ("hiragana", 0x3040, 0x309F),
        ("katakana", 0x30A0, 0x30FF),
        ("cjkunifiedideographs", 0x4E00, 0x9FFF),
        ("hangulsyllables", 0xAC00, 0xD7AF),
        ("emoticons", 0x1_F600, 0x1_F64F),
    ];
    if POSIX.contains(&name) && !(posix_is_unicode && name == "ASCII") {
        return Ok(format!("[:{}:]", name.to_lowercase()));
    }
    if let Some(block) = ["In", "blk=", "block="].iter().find_map(|prefix| name.strip_prefix(prefix)) {
        let block = block.to_lowercase().replace([' ', '_', '-'], "");
        let (_, first, last) =
            BLOCKS.iter().find(|(known, ..)| *known == block).ok_or("it names a Unicode block that is not known")?;
        return Ok(format!(r"\x{{{first:X}}}-\x{{{last:X}}}"));
    }
    let name = name.strip_prefix("Is").or(name.strip_prefix("java")).unwrap_or(name).rsplit('=').next().unwrap_or(name);
    Ok(match name.to_lowercase().as_str() {
        "letter" | "alpha" => r"\p{L}".to_owned(),
        "lowercase" | "lower" => r"\p{Ll}".to_owned(),
        "uppercase" | "upper" => r"\p{Lu}".to_owned(),
        "digit" => r"\p{Nd}".to_owned(),
        "letterordigit" | "alnum" => r"\p{L}\p{Nd}".to_owned(),
        "punctuation" | "punct" => r"\p{P}".to_owned(),
        "control" | "isocontrol" => r"\p{Cc}".to_owned(),
        "spacechar" => r"\p{Z}".to_owned(),
        _ => format!(r"\p{{{name}}}"),
    })
}
