//! The few operations on blocks of 64 bytes that the scanners need, and a way to compile any loop for the
//! instructions that the processor has.

pub trait Vectors: Copy {
    /// A bit for each of the block's bytes that is `byte`.
    fn mask(self, block: &[u8; 64], byte: u8) -> u64;

    /// Each bit is set if an odd number are set up to and including it.
    fn running_parity(self, bits: u64) -> u64;

    /// Clears the bits below the one that has `rank` set bits below it.
    fn select(self, bits: u64, rank: u32) -> u64;

    /// Whether `write_places` takes about as long for many bits as for few.
    fn lists_places_at_once(self) -> bool {
        false
    }

    /// Writes the place of each set bit, counted from `base`. It may write over the rest of `places` too.
    #[inline(always)]
    fn write_places(self, mut bits: u64, base: u32, places: &mut [u32; 64]) {
        // Two are written whether or not they are there, so that a block with few takes no branch.
        for pair in places.as_chunks_mut().0 {
            let after_first = bits & bits.wrapping_sub(1);
            *pair = [base + bits.trailing_zeros(), base + after_first.trailing_zeros()];

            bits = after_first & after_first.wrapping_sub(1);
            if bits == 0 {
                return;
            }
        }
    }
}

/// Evaluates `body`, compiled for the best `Vectors` that the processor has. What it calls must be inlined to gain.
macro_rules! with_vectors {
    ($vectors:ident => $body:expr) => {
        match () {
            #[cfg(target_arch = "x86_64")]
            () if let Some($vectors) = $crate::vectors::Avx512::detect() => $vectors.run(
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "x86_64")]
            () if let Some($vectors) = $crate::vectors::Avx2::detect() => $vectors.run(
                #[inline(always)]
                || $body,
            ),
            () => {
                let $vectors = $crate::vectors::Portable;
                $body
            }
        }
    };
}
pub(crate) use with_vectors;

/// A whole double of under 2^51 as an integer. Unlike `as`, which saturates, it is compiled to vector instructions.
#[inline(always)]
pub fn whole_double_as_integer(whole: f64) -> i64 {
    // Beside this number, a double's lowest bit stands for 1.
    const SHIFT: f64 = (3u64 << 51) as f64;
    ((whole + SHIFT).to_bits() as i64).wrapping_sub(SHIFT.to_bits() as i64)
}

/// The whole blocks of `bytes`, and one more with the rest and then `padding`.
#[inline(always)]
pub fn padded_blocks(bytes: &[u8], padding: u8) -> (&[[u8; 64]], [u8; 64]) {
    let (blocks, rest) = bytes.as_chunks::<64>();
    let mut last = [padding; 64];
    last[..rest.len()].copy_from_slice(rest);
    (blocks, last)
}

/// Visits each place that holds `byte`. Where those are many, this is quicker than a search for each.
#[inline(always)]
pub fn for_each_place(bytes: &[u8], byte: u8, mut visit: impl FnMut(usize)) {
    let (blocks, last) = padded_blocks(bytes, !byte);
    with_vectors!(vectors => for (at, block) in blocks.iter().chain([&last]).enumerate() {
        let mut found = vectors.mask(block, byte);
        while found != 0 {
            visit(64 * at + found.trailing_zeros() as usize);
            found &= found - 1;
        }
    })
}

#[derive(Clone, Copy)]
pub struct Portable;

impl Vectors for Portable {
    /// Compares eight bytes at a time in ordinary registers.
    #[inline(always)]
    fn mask(self, block: &[u8; 64], byte: u8) -> u64 {
        const LOW_BITS: u64 = 0x7F7F_7F7F_7F7F_7F7F;
        /// Multiplying by this moves the lowest bit of each byte into the top byte.
        const GATHER: u64 = 0x0102_0408_1020_4080;

        block.as_chunks::<8>().0.iter().rev().fold(0, |mask, word| {
            let different = u64::from_le_bytes(*word) ^ u64::from_ne_bytes([byte; 8]);
            // The high bit of each byte of `different` that is zero.
            let equal = !(((different & LOW_BITS) + LOW_BITS) | different | LOW_BITS);
            let bits = (equal >> 7).wrapping_mul(GATHER) >> 56;
            mask << 8 | bits
        })
    }

    #[inline(always)]
    fn running_parity(self, bits: u64) -> u64 {
        [1, 2, 4, 8, 16, 32].iter().fold(bits, |bits, shift| bits ^ bits << shift)
    }

    #[inline(always)]
    fn select(self, bits: u64, rank: u32) -> u64 {
        (0..rank).fold(bits, |bits, _| bits & bits.wrapping_sub(1))
    }
}

#[cfg(target_arch = "x86_64")]
pub use {avx2::Avx2, avx512::Avx512};

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    /// Only `detect` makes one, so having one shows that the processor has the features below.
    #[derive(Clone, Copy)]
    pub struct Avx2(());

    impl Avx2 {
        pub fn detect() -> Option<Avx2> {
            let has_all = is_x86_feature_detected!("avx2")
                && is_x86_feature_detected!("bmi1")
                && is_x86_feature_detected!("bmi2")
                && is_x86_feature_detected!("popcnt")
                && is_x86_feature_detected!("pclmulqdq");
            has_all.then_some(Avx2(()))
        }

        #[inline(always)]
        pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
            #[target_feature(enable = "avx2,bmi1,bmi2,popcnt,pclmulqdq")]
            fn with_features<T>(work: impl FnOnce() -> T) -> T {
                work()
            }
            // SAFETY: `self` shows that the processor has the features.
            unsafe { with_features(work) }
        }
    }

    impl super::Vectors for Avx2 {
        #[inline(always)]
        fn mask(self, block: &[u8; 64], byte: u8) -> u64 {
            let [low, high]: [__m256i; 2] = bytemuck::cast(*block);
            // SAFETY: `self` shows that the processor has AVX2.
            let (low, high) = unsafe {
                let byte = _mm256_set1_epi8(byte as i8);
                (
                    _mm256_movemask_epi8(_mm256_cmpeq_epi8(low, byte)),
                    _mm256_movemask_epi8(_mm256_cmpeq_epi8(high, byte)),
                )
            };
            u64::from(low as u32) | u64::from(high as u32) << 32
        }

        #[inline(always)]
        fn running_parity(self, bits: u64) -> u64 {
            // SAFETY: `self` shows that the processor can multiply without carries.
            unsafe {
                _mm_cvtsi128_si64(_mm_clmulepi64_si128(_mm_cvtsi64_si128(bits as i64), _mm_set1_epi8(-1), 0)) as u64
            }
        }

        #[inline(always)]
        fn select(self, bits: u64, rank: u32) -> u64 {
            // SAFETY: `self` shows that the processor has BMI2.
            unsafe { _pdep_u64(1 << rank, bits) }
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod avx512 {
    use std::arch::x86_64::*;

    use super::Avx2;

    /// Only `detect` makes one, so having one shows that the processor has the features below.
    #[derive(Clone, Copy)]
    pub struct Avx512(Avx2);

    impl Avx512 {
        /// The first processors with AVX-512 slow down when they use it. They lack VBMI2.
        pub fn detect() -> Option<Avx512> {
            let has_all = is_x86_feature_detected!("avx512vbmi2")
                && is_x86_feature_detected!("avx512bw")
                && is_x86_feature_detected!("avx512cd")
                && is_x86_feature_detected!("avx512dq")
                && is_x86_feature_detected!("avx512vl");
            Avx2::detect().filter(|_| has_all).map(Avx512)
        }

        #[inline(always)]
        pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
            #[target_feature(enable = "avx512vbmi2,avx512bw,avx512cd,avx512dq,avx512vl")]
            #[target_feature(enable = "avx2,bmi1,bmi2,popcnt,pclmulqdq")]
            fn with_features<T>(work: impl FnOnce() -> T) -> T {
                work()
            }
            // SAFETY: `self` shows that the processor has the features.
            unsafe { with_features(work) }
        }
    }

    impl super::Vectors for Avx512 {
        #[inline(always)]
        fn mask(self, block: &[u8; 64], byte: u8) -> u64 {
            // SAFETY: `self` shows that the processor has AVX-512.
            unsafe { _mm512_cmpeq_epi8_mask(bytemuck::cast(*block), _mm512_set1_epi8(byte as i8)) }
        }

        #[inline(always)]
        fn running_parity(self, bits: u64) -> u64 {
            self.0.running_parity(bits)
        }

        #[inline(always)]
        fn select(self, bits: u64, rank: u32) -> u64 {
            self.0.select(bits, rank)
        }

        #[inline(always)]
        fn lists_places_at_once(self) -> bool {
            true
        }

        #[inline(always)]
        fn write_places(self, bits: u64, base: u32, places: &mut [u32; 64]) {
            let all_places: [u8; 64] = std::array::from_fn(|place| place as u8);

            // SAFETY: `self` shows that the processor has AVX-512 with VBMI2.
            unsafe {
                let mut left = _mm512_maskz_compress_epi8(bits, bytemuck::cast(all_places));
                for (sixteen, written) in places.as_chunks_mut::<16>().0.iter_mut().zip([16, 32, 48, 64]) {
                    let widened = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(left));
                    *sixteen = bytemuck::cast(_mm512_add_epi32(widened, _mm512_set1_epi32(base as i32)));
                    if bits.count_ones() <= written {
                        return;
                    }
                    left = _mm512_alignr_epi32::<4>(left, left);
                }
            }
        }
    }
}
