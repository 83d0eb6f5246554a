//! A compiled PCRE2 pattern whose work can be bounded. The `pcre2` crate offers neither callouts nor a limit on steps.

use std::ffi::{CStr, CString, c_int, c_void};
use std::ops::Range;
use std::ptr::null_mut;
use std::rc::Rc;

use pcre2_sys::*;

/// The size that the stack of a thread's machine code starts at, and the size that it may grow to.
const JIT_STACK_BYTES: Range<usize> = 32 << 10..16 << 20;
/// Making machine code takes about as long as interpreting a pattern this many times.
const INTERPRETED_MATCHES: u32 = 32;
/// Only a small match is interpreted, since the interpreter keeps all the memory that its largest has needed.
const MOST_INTERPRETED_BYTES: usize = 256;
const MOST_INTERPRETED_CHOICES: u32 = 1000;
const MOST_INTERPRETED_GROUPS: usize = 32;
/// About what the library holds for a program besides its code.
const BOOKKEEPING_BYTES: usize = 256;
/// Work is counted in bytes passed over. Trying one more choice takes about as long as this many.
const CHOICE_WORK: u64 = 32;
/// The start of a group that took no part in the match.
const UNSET: usize = usize::MAX;

/// A text, in the form in which PCRE2 may read it unchecked.
#[derive(Clone, Copy)]
pub enum Subject<'t> {
    Bytes(&'t [u8]),
    Unicode(&'t str),
}

/// The work that was allowed did not suffice.
pub struct Exhausted;

/// The work that is left for a text, and where the last callout was.
pub struct Meter {
    left: u64,
    match_start: usize,
    position: usize,
}

impl Meter {
    pub fn new(left: u64) -> Meter {
        Meter { left, match_start: 0, position: 0 }
    }
}

/// What stops a match that takes too long.
pub enum Limit<'m> {
    /// It may try this many choices from each starting place.
    Choices(u32),
    /// Each callout in the pattern charges the meter, until that runs out.
    Work(&'m mut Meter),
}

/// How many choices from each of `starts` places surely fit in `work`, though each may pass over the whole text.
#[inline]
pub fn safe_choices(work: u64, text_len: usize, starts: usize) -> u32 {
    let work_per_choice = (text_len as u64 + CHOICE_WORK).saturating_mul(starts as u64);
    // A shift rounds down further than a division, in less time.
    let choices = work >> work_per_choice.ilog2() >> 1;
    choices.try_into().unwrap_or(u32::MAX)
}

/// The first fields of `pcre2_callout_block`, which `pcre2-sys` lacks.
#[repr(C)]
struct Callout {
    version: u32,
    number: u32,
    capture_top: u32,
    capture_last: u32,
    groups: *const [usize; 2],
    mark: *const u8,
    subject: *const u8,
    subject_len: usize,
    match_start: usize,
    position: usize,
}

unsafe extern "C" {
    fn pcre2_set_callout_8(
        context: *mut pcre2_match_context_8,
        callout: Option<extern "C" fn(&Callout, &mut Meter) -> c_int>,
        meter: *mut c_void,
    ) -> c_int;
}

impl Callout {
    /// The length of the group that a backreference is about to compare, which the callout's number names. A number
    /// past the last group stands for the longest, and zero for none.
    #[inline]
    fn compared_len(&self) -> usize {
        if self.number == 0 {
            return 0;
        }

        // SAFETY: pcre2callout(3) gives `capture_top` pairs.
        let groups = unsafe { std::slice::from_raw_parts(self.groups, self.capture_top as usize) };
        let len = |[start, end]: &[usize; 2]| end.saturating_sub(*start);
        match groups.get(self.number as usize) {
            Some(group) => len(group),
            None => groups[1..].iter().map(len).max().unwrap_or(0),
        }
    }
}

/// PCRE2 calls this at each callout. It charges for the work since the last one, and ends the match if none is left.
extern "C" fn charge(callout: &Callout, meter: &mut Meter) -> c_int {
    let is_same_attempt = callout.match_start == meter.match_start;
    let from = if is_same_attempt { meter.position } else { callout.match_start };
    let work = CHOICE_WORK + callout.position.abs_diff(from) as u64 + callout.compared_len() as u64;

    meter.left = meter.left.saturating_sub(work);
    meter.match_start = callout.match_start;
    meter.position = callout.position;
    if meter.left == 0 { PCRE2_ERROR_CALLOUT } else { 0 }
}

/// The library's words for an error code.
fn error_message(error: c_int) -> String {
    let mut message = [0; 256];
    // SAFETY: the buffer goes with its length.
    unsafe { pcre2_get_error_message_8(error, message.as_mut_ptr(), message.len()) };
    CStr::from_bytes_until_nul(&message).unwrap_or_default().to_string_lossy().into_owned()
}

/// The memory that matches work in. A thread's programs share it, since only one of them runs at a time.
struct Workspace {
    jit_stack: *mut pcre2_jit_stack_8,
    /// The interpreter keeps its stack beside the groups that it finds.
    interpreter_data: *mut pcre2_match_data_8,
}

thread_local! {
    static WORKSPACE: Rc<Workspace> = Rc::new(Workspace::new());
}

impl Workspace {
    fn new() -> Workspace {
        // SAFETY: a null context stands for the default. Where the stack is null, machine code uses a small one.
        unsafe {
            let interpreter_data = pcre2_match_data_create_8(MOST_INTERPRETED_GROUPS as u32, null_mut());
            assert!(!interpreter_data.is_null(), "out of memory");
            let jit_stack = pcre2_jit_stack_create_8(JIT_STACK_BYTES.start, JIT_STACK_BYTES.end, null_mut());
            Workspace { jit_stack, interpreter_data }
        }
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        // SAFETY: every program that used these is gone. A null stack is ignored.
        unsafe {
            pcre2_jit_stack_free_8(self.jit_stack);
            pcre2_match_data_free_8(self.interpreter_data);
        }
    }
}

/// How a program runs.
#[derive(Clone, Copy, PartialEq)]
enum Tier {
    /// It may be used only a few times, and is interpreted for this many more matches.
    Cold(u32),
    MachineCode,
    /// The library could make no machine code of it.
    Interpreted,
}

/// A compiled pattern, with the groups of its last match. It alone owns what its pointers point to.
pub struct Program {
    code: *mut pcre2_code_8,
    data: *mut pcre2_match_data_8,
    context: *mut pcre2_match_context_8,
    workspace: Rc<Workspace>,
    /// The start and the end of each group, within `data`.
    groups: *mut [[usize; 2]],
    is_unicode: bool,
    tier: Tier,
    memory_size: usize,
}

impl Program {
    /// Compiles a pattern in PCRE2's syntax. The error is the library's message.
    pub fn new(pattern: &str, is_unicode: bool) -> Result<Program, String> {
        let mut error = 0;
        let mut offset = 0;
        let workspace = WORKSPACE.with(Rc::clone);
        let options = if is_unicode { PCRE2_UTF } else { PCRE2_NEVER_UTF };

        // SAFETY: each buffer goes with its length, and each pointer is checked before it is used.
        unsafe {
            let code = pcre2_compile_8(pattern.as_ptr(), pattern.len(), options, &mut error, &mut offset, null_mut());
            if code.is_null() {
                return Err(error_message(error));
            }

            let data = pcre2_match_data_create_from_pattern_8(code, null_mut());
            let context = pcre2_match_context_create_8(null_mut());
            assert!(!data.is_null() && !context.is_null(), "out of memory");
            pcre2_jit_stack_assign_8(context, None, workspace.jit_stack.cast());

            // Until the first match, every group is `UNSET`.
            let first_group = pcre2_get_ovector_pointer_8(data).cast::<[usize; 2]>();
            let group_count = pcre2_get_ovector_count_8(data) as usize;
            std::ptr::write_bytes(first_group, 0xFF, group_count);
            let groups = std::ptr::slice_from_raw_parts_mut(first_group, group_count);

            let tier = Tier::Cold(if group_count <= MOST_INTERPRETED_GROUPS { INTERPRETED_MATCHES } else { 0 });
            let mut program = Program { code, data, context, workspace, groups, is_unicode, tier, memory_size: 0 };
            program.memory_size = program.size_of(PCRE2_INFO_SIZE) + size_of_val(&*groups) + BOOKKEEPING_BYTES;
            Ok(program)
        }
    }

    /// It grows when the program becomes machine code.
    pub fn memory_size(&self) -> usize {
        self.memory_size
    }

    fn size_of(&self, part: u32) -> usize {
        assert!(matches!(part, PCRE2_INFO_SIZE | PCRE2_INFO_JITSIZE));
        let mut size: usize = 0;
        // SAFETY: both of these write a `size_t`.
        unsafe { pcre2_pattern_info_8(self.code, part, std::ptr::from_mut(&mut size).cast()) };
        size
    }

    fn make_machine_code(&mut self) {
        // SAFETY: the code is this program's alone.
        let is_made = unsafe { pcre2_jit_compile_8(self.code, PCRE2_JIT_COMPLETE) } == 0;

        self.tier = if is_made { Tier::MachineCode } else { Tier::Interpreted };
        self.memory_size += self.size_of(PCRE2_INFO_JITSIZE);
    }

    /// For a cold program: interprets a small match, or else makes machine code and gives `None`.
    ///
    /// # Safety
    /// The `len` bytes at `first` must be valid for the program from `start` on.
    #[inline(never)]
    unsafe fn warm_up(&mut self, first: *const u8, len: usize, start: usize, limit: &Limit) -> Option<c_int> {
        if let (Tier::Cold(matches_left @ 1..), &Limit::Choices(most)) = (self.tier, limit)
            && len <= MOST_INTERPRETED_BYTES
        {
            self.tier = Tier::Cold(matches_left - 1);
            let data = self.workspace.interpreter_data;

            // SAFETY: the caller vouches for the text, and a program with more groups than `data` has no matches left.
            unsafe {
                pcre2_set_match_limit_8(self.context, most.min(MOST_INTERPRETED_CHOICES));
                let outcome = pcre2_match_8(self.code, first, len, start, PCRE2_NO_UTF_CHECK, data, self.context);
                if outcome > 0 {
                    let found = pcre2_get_ovector_pointer_8(data).cast::<[usize; 2]>();
                    std::ptr::copy_nonoverlapping(found, self.groups.cast(), self.groups.len());
                }
                if outcome > 0 || outcome == PCRE2_ERROR_NOMATCH {
                    return Some(outcome);
                }
            }
        }

        self.make_machine_code();
        None
    }

    /// The first match from `start` on.
    #[inline(always)]
    pub fn find(&mut self, subject: Subject, start: usize, limit: Limit) -> Result<Option<Range<usize>>, Exhausted> {
        let (text, is_readable) = match subject {
            Subject::Bytes(bytes) => (bytes, !self.is_unicode && start <= bytes.len()),
            Subject::Unicode(text) => (text.as_bytes(), text.is_char_boundary(start)),
        };
        assert!(is_readable, "a program for Unicode starts at a character of checked text");

        // An empty slice's address is not one that can be read.
        let first = if text.is_empty() { c"".as_ptr().cast() } else { text.as_ptr() };
        if matches!(self.tier, Tier::Cold(_))
            // SAFETY: the text is valid for the program, as asserted.
            && let Some(outcome) = unsafe { self.warm_up(first, text.len(), start, &limit) }
        {
            return self.found(outcome);
        }
        let matcher = if self.tier == Tier::MachineCode { pcre2_jit_match_8 } else { pcre2_match_8 };

        // SAFETY: the text is valid for the program, as asserted, and the meter is taken back after the match.
        let outcome = unsafe {
            let run = || matcher(self.code, first, text.len(), start, PCRE2_NO_UTF_CHECK, self.data, self.context);
            match limit {
                Limit::Choices(most) => {
                    pcre2_set_match_limit_8(self.context, most);
                    run()
                }
                Limit::Work(meter) => {
                    pcre2_set_match_limit_8(self.context, u32::MAX);
                    pcre2_set_callout_8(self.context, Some(charge), std::ptr::from_mut(meter).cast());
                    let outcome = run();
                    pcre2_set_callout_8(self.context, None, null_mut());
                    outcome
                }
            }
        };
        self.found(outcome)
    }

    /// What the library's code for the last match stands for.
    #[inline(always)]
    fn found(&self, outcome: c_int) -> Result<Option<Range<usize>>, Exhausted> {
        match outcome {
            PCRE2_ERROR_NOMATCH => Ok(None),
            ..0 => Err(Exhausted),
            _ => Ok(self.group(0)),
        }
    }

    /// The number of groups, counting the whole match, which is group 0.
    pub fn group_count(&self) -> usize {
        self.groups.len()
    }

    /// A group of the last match.
    #[inline]
    pub fn group(&self, group: usize) -> Option<Range<usize>> {
        // SAFETY: `new` filled these, and only `find` changes them.
        let &[start, end] = unsafe { &*self.groups }.get(group)?;
        (start != UNSET).then_some(start..end)
    }

    /// The number of the group that is written `(?<name>…)`.
    pub fn group_named(&self, name: &[u8]) -> Option<usize> {
        let name = CString::new(name).ok()?;
        // SAFETY: the name ends with a NUL.
        unsafe { pcre2_substring_number_from_name_8(self.code, name.as_ptr().cast()) }.try_into().ok()
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: nothing else holds these.
        unsafe {
            pcre2_match_context_free_8(self.context);
            pcre2_match_data_free_8(self.data);
            pcre2_code_free_8(self.code);
        }
    }
}
