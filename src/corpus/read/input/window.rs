//! A reader that can look as far ahead as it needs to.

use std::io::{self, BufRead, Read};
use std::sync::Arc;

use super::memory::FileMemory;
use crate::corpus::read::refusal::unreadable;
use crate::error::{Error, Result};

const READ_BYTES: usize = 64 << 10;

/// A buffered reader whose errors are blamed on the file. An error recurs, so that no layer above
/// can read on past it.
pub struct Window<'a> {
    input: Box<dyn Read + 'a>,
    buffer: Vec<u8>,
    start: usize,
    ended: bool,
    failure: Option<Error>,
    pub memory: Arc<FileMemory>,
}

impl<'a> Window<'a> {
    pub fn new(input: impl Read + 'a, memory: &Arc<FileMemory>) -> Self {
        Self {
            input: Box::new(input),
            buffer: Vec::new(),
            start: 0,
            ended: false,
            failure: None,
            memory: memory.clone(),
        }
    }

    /// Returns all that is buffered, which is at least `bytes` unless the input ends sooner.
    pub fn peek(&mut self, bytes: usize) -> Result<&[u8]> {
        if self.buffer.len() - self.start < bytes && !self.ended {
            self.memory.reserve_record(bytes)?;
            self.buffer.drain(..std::mem::take(&mut self.start));
            let wanted = (bytes - self.buffer.len()).max(READ_BYTES);
            self.ended = self.attempt(|this| {
                this.input.by_ref().take(wanted as u64).read_to_end(&mut this.buffer)
            })? < wanted;
        }
        Ok(&self.buffer[self.start..])
    }

    /// Looks further and further ahead until `scan` has an answer. `scan` is told whether it sees
    /// the end, and must answer if so. `None` means that it had none within `limit` bytes.
    pub fn scan<T>(
        &mut self,
        limit: usize,
        mut scan: impl FnMut(&[u8], bool) -> Option<T>,
    ) -> Result<Option<T>> {
        let mut wanted = 1;
        loop {
            let seen = self.peek(wanted)?.len();
            let answer = scan(&self.buffer[self.start..], self.ended);
            if answer.is_some() || self.ended || seen >= limit {
                return Ok(answer);
            }
            // Memory is reserved for all that is looked at, so a long record grows by less.
            wanted = limit.min(seen + if seen < 1 << 20 { seen } else { seen / 2 });
        }
    }

    /// Consumes `bytes` that have been peeked at, and returns them.
    pub fn advance(&mut self, bytes: usize) -> &[u8] {
        self.start += bytes;
        &self.buffer[self.start - bytes..self.start]
    }

    /// Consumes bytes for as long as `skips` holds, and says how many.
    pub fn skip_while(&mut self, mut skips: impl FnMut(u8) -> bool) -> Result<usize> {
        let mut total = 0;
        loop {
            let ahead = self.peek(1)?;
            let count = ahead.iter().take_while(|byte| skips(**byte)).count();
            let seen = ahead.len();
            total += self.advance(count).len();
            if count < seen || seen == 0 {
                return Ok(total);
            }
        }
    }

    /// Consumes a byte-order mark, such as `cat` leaves where it joined two files. Says whether
    /// there was one.
    pub fn skip_bom(&mut self) -> Result<bool> {
        let found = self.peek(3)?.starts_with("\u{feff}".as_bytes());
        self.start += if found { 3 } else { 0 };
        Ok(found)
    }

    fn attempt(&mut self, read: impl FnOnce(&mut Self) -> io::Result<usize>) -> Result<usize> {
        let result = self.failure.clone().map_or_else(|| read(self).map_err(unreadable), Err);
        self.failure = result.as_ref().err().cloned();
        result
    }
}

impl Read for Window<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.start == self.buffer.len() && out.len() >= READ_BYTES && !self.ended {
            return Ok(self.attempt(|this| this.input.read(out))?);
        }
        let count = self.fill_buf()?.read(out)?;
        self.consume(count);
        Ok(count)
    }
}

impl BufRead for Window<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        Ok(self.peek(1)?)
    }

    fn consume(&mut self, bytes: usize) {
        self.start += bytes;
    }
}

/// Counts the line ends in `bytes`, each of which is LF, CRLF or CR.
pub fn count_line_ends(bytes: &[u8]) -> u64 {
    let lone_returns =
        memchr::memchr_iter(b'\r', bytes).filter(|at| bytes.get(at + 1) != Some(&b'\n'));
    (memchr::memchr_iter(b'\n', bytes).count() + lone_returns.count()) as u64
}

/// Returns the lines of `bytes`, without their ends.
pub fn lines(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    std::iter::from_fn(move || {
        if bytes.is_empty() {
            return None;
        }
        let (line, after) =
            bytes.split_at(memchr::memchr2(b'\n', b'\r', bytes).unwrap_or(bytes.len()));
        bytes = after.strip_prefix(b"\r\n").or(after.get(1..)).unwrap_or_default();
        Some(line)
    })
}
