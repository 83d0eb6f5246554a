//! TOKENIZE.

use std::sync::Arc;

use anyhow::Result;
use memchr::memmem;

use crate::functions::Signature;
use crate::functions::java::utf16;
use crate::functions::registry::Builtins;
use crate::functions::typed::{BagOfSlices, Pieces, Text};
use crate::types::{Field, Type};
use crate::vectors::{Vectors, padded_blocks, with_vectors};

const DEFAULT_DELIMITERS: &[u8] = b" \",()*";

pub fn register(builtins: &mut Builtins) {
    let by_default = typed!([call, out; let delimiters = Delimiters::new(DEFAULT_DELIMITERS)]
        (text: Text) -> BagOfSlices {
            delimiters.split(text, &mut out);
            Some(())
        }
    );
    let by_argument = typed!([call, out; let mut last = Delimiters::new(b"")]
        (text: Text, delimiters: Text) -> BagOfSlices {
            if last.letters != delimiters {
                last = Delimiters::new(delimiters);
            }
            last.split(text, &mut out);
            Some(())
        }
    );

    builtins.add(
        "TOKENIZE",
        "A bag of the words between any of the `delimiters`, which are space and `\",()*` unless given.",
        [by_default.described_by(describe_tokens), by_argument.described_by(describe_tokens)],
    );
}

/// The names are those that Apache Pig gives.
fn describe_tokens(signature: &Signature) -> Result<Field> {
    let token = Field::named("token", Type::Chararray);
    let tuple = Field::named("tuple_of_tokens", Type::Tuple(Some([token].into())));
    let source = signature.arguments[0].name.as_deref().unwrap_or("null");
    Ok(Field::named(format!("bag_of_tokenTuples_from_{source}"), Type::Bag(Some(Arc::new(tuple)))))
}

/// The letters that set words apart.
struct Delimiters {
    letters: Vec<u8>,
    is_ascii: bool,
    /// The bytes of `letters`, each once.
    bytes: Vec<u8>,
}

impl Delimiters {
    fn new(letters: &[u8]) -> Delimiters {
        let mut bytes = letters.to_vec();
        bytes.sort_unstable();
        bytes.dedup();
        Delimiters { letters: letters.to_vec(), is_ascii: letters.is_ascii(), bytes }
    }

    /// Adds the words of a text to `out`. No word is empty.
    fn split(&self, text: &[u8], out: &mut Pieces) {
        let mut word_start = 0;
        let mut end_word = |at: usize, delimiter_len: usize| {
            if at > word_start {
                out.add(&text[word_start..at]);
            }
            word_start = at + delimiter_len;
        };

        if self.is_ascii {
            self.find_bytes(text, |at| end_word(at, 1));
        } else {
            self.find_letters(text, &mut end_word);
        }
        end_word(text.len(), 0);
    }

    /// Gives `found` the offset of each delimiter, where all of them are single bytes.
    #[inline(always)]
    fn find_bytes(&self, text: &[u8], mut found: impl FnMut(usize)) {
        const BLOCK_BYTES: usize = u64::BITS as usize;

        const NOT_ASCII: u8 = 0xFF;
        let (blocks, last) = padded_blocks(text, NOT_ASCII);

        // A mask for each block leaves one branch for each word, where a plain loop would mispredict each end.
        with_vectors!(vectors => for (start, block) in (0..).step_by(BLOCK_BYTES).zip(blocks.iter().chain([&last])) {
            let mut mask = self.bytes.iter().fold(0, |mask, &delimiter| mask | vectors.mask(block, delimiter));
            while mask != 0 {
                found(start + mask.trailing_zeros() as usize);
                mask &= mask - 1;
            }
        });
    }

    /// Gives `found` the offset and the length of each delimiter.
    #[inline(always)]
    fn find_letters(&self, text: &[u8], mut found: impl FnMut(usize, usize)) {
        let mut at = 0;
        while at < text.len() {
            let len = utf16::letter_len(&text[at..]);
            if memmem::find(&self.letters, &text[at..at + len]).is_some() {
                found(at, len);
            }
            at += len;
        }
    }
}
