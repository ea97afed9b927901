//! ftrace's text: `task-tid (tgid) [cpu] flags seconds: tracing_mark_write: B|pid|name`.

use super::slices::{Mark, Slices};
use super::words::{id, scaled};
use crate::android::lines;
use crate::model::gc::{GcLog, Source};
use anyhow::{Result, ensure};
use memchr::memmem::{self, Finder};
use memchr::{memchr2, memrchr, memrchr2};
use std::io::Read;

pub const MARKER: &str = ": tracing_mark_write: ";
const TITLE: &[u8] = b"# tracer:";

struct Reader {
    marker: Finder<'static>,
    slices: Slices,
    skipped: u64,
    lost_events: bool,
}

/// Of a systrace page, reads from the title of the trace to the end of its script element.
pub fn read(input: impl Read, is_page: bool) -> Result<GcLog> {
    let mut reader = Reader {
        marker: Finder::new(MARKER),
        slices: Slices::default(),
        skipped: 0,
        lost_events: false,
    };
    let (mut inside, mut found) = (!is_page, !is_page);
    lines::blocks(input, |mut block| {
        let maybe_cut = lines::is_unterminated(block);
        while !block.is_empty() {
            if !inside {
                // The viewer's own code has the title too, in quotes.
                let starts_a_line = |at: &usize| {
                    matches!(
                        block[..*at].last(),
                        None | Some(b'\n' | b'\r' | b'>' | b' ')
                    )
                };
                let Some(title) = memmem::find_iter(block, TITLE).find(starts_a_line) else {
                    break;
                };
                (block, found) = (&block[title..], true);
            }
            let end = is_page.then(|| memmem::find(block, b"</script>")).flatten();
            let (trace, rest) = block.split_at(end.unwrap_or(block.len()));
            reader.block(trace, maybe_cut && end.is_none());
            (block, inside) = (rest, end.is_none());
        }
        Ok(())
    })?;
    ensure!(
        found,
        "this page holds no atrace text; open it in Perfetto or record with `atrace dalvik`"
    );
    let mut log = reader.slices.finish(Source::Atrace, reader.skipped);
    ensure!(
        log.start.is_some() || log.skipped == 0,
        "none of its trace lines could be read; expected `task-tid [cpu] seconds{MARKER}…`"
    );
    log.notes
        .extend(reader.lost_events.then(|| super::LOST_EVENTS.to_owned()));
    Ok(log)
}

impl Reader {
    fn block(&mut self, block: &[u8], maybe_cut: bool) {
        self.lost_events |= memmem::find(block, b"[LOST ").is_some();
        let (mut position, mut last_header) = (0, None);
        while let Some(offset) = self.marker.find(&block[position..]) {
            // Runs back to the end of the last marked line: only its own end is looked at.
            let header = &block[position..position + offset];
            let start = position + offset + MARKER.len();
            position =
                memchr2(b'\n', b'\r', &block[start..]).map_or(block.len(), |end| start + end);
            if last_header.replace(header).is_none() {
                self.note_time(header);
            }
            let Some(mark) = Mark::parse(block[start..position].trim_ascii_end()) else {
                continue;
            };
            // A size at a cut end may have lost digits.
            let suspect = maybe_cut && matches!(mark, Mark::HeapSize(..));
            if suspect || self.mark(header, mark).is_none() {
                self.skipped += 1;
            }
        }
        last_header.inspect(|header| self.note_time(header));
    }

    fn note_time(&mut self, header: &[u8]) {
        if let Some(time) = thread(header).and(time(header)) {
            self.slices.extend_span(time);
        }
    }

    fn mark(&mut self, header: &[u8], mark: Mark) -> Option<()> {
        let unnamed = matches!(mark, Mark::Begin(pid, _) if !self.slices.names.contains_key(&pid));
        if !unnamed && !self.slices.wants(&mark) {
            return Some(());
        }
        let (task_end, tid) = thread(header)?;
        if matches!(mark, Mark::Begin(pid, ref slice) if slice.is_some() || pid == tid)
            && !self.slices.names.contains_key(&tid)
        {
            let task = &header[..task_end];
            let task = task[memrchr2(b'\n', b'\r', task).map_or(0, |end| end + 1)..].trim_ascii();
            // The kernel writes `<...>` or `<1234>` for a name that it has forgotten.
            if !task.starts_with(b"<") {
                self.slices
                    .names
                    .insert(tid, String::from_utf8_lossy(task).into_owned());
            }
        }
        if self.slices.is_open(tid) || !matches!(mark, Mark::End | Mark::Begin(_, None)) {
            let time = time(header)?;
            self.slices.extend_span(time);
            self.slices.add(tid, time, mark);
        }
        Some(())
    }
}

/// Where the task's name ends, and its id. Read from the right, as the name can hold anything.
fn thread(header: &[u8]) -> Option<(usize, u32)> {
    let cpu = memchr::memrchr3(b'[', b'\n', b'\r', header).filter(|at| header[*at] == b'[')?;
    let mut task = header[..cpu].trim_ascii_end();
    if task.ends_with(b")") {
        task = task[..memrchr(b'(', task)?].trim_ascii_end();
    }
    let dash = task
        .iter()
        .rposition(|byte| !byte.is_ascii_digit())
        .filter(|at| task[*at] == b'-')?;
    Some((dash, id(&task[dash + 1..])?))
}

fn time(header: &[u8]) -> Option<i64> {
    // trace-cmd names the event `print` first.
    let header = header.strip_suffix(b": print").unwrap_or(header);
    let seconds = &header[header.iter().rposition(u8::is_ascii_whitespace)? + 1..];
    scaled(seconds, 1_000_000_000)
}
