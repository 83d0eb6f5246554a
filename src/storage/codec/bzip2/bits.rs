//! Writes numbers of any width end to end, each with its highest bit first.

#[derive(Default)]
pub struct Bits {
    /// What is finished. The caller may take it away.
    pub bytes: Vec<u8>,
    /// Its lowest `pending_len` bits come after `bytes`. There are fewer than 32 of them.
    pending: u64,
    pending_len: usize,
}

impl Bits {
    /// `value` must fit in `len` bits, which is at most 32.
    #[inline(always)]
    pub fn push(&mut self, value: u32, len: usize) {
        self.pending = self.pending << len | u64::from(value);
        self.pending_len += len;

        if self.pending_len >= 32 {
            self.pending_len -= 32;
            self.bytes.extend_from_slice(&((self.pending >> self.pending_len) as u32).to_be_bytes());
        }
    }

    pub fn push_flags(&mut self, flags: impl IntoIterator<Item = bool>) {
        flags.into_iter().for_each(|flag| self.push(flag.into(), 1));
    }

    /// Fills the last byte up with zeros.
    pub fn finish(mut self) -> Vec<u8> {
        let last_word = (self.pending << (32 - self.pending_len)) as u32;
        self.bytes.extend_from_slice(&last_word.to_be_bytes()[..self.pending_len.div_ceil(8)]);
        self.bytes
    }
}
