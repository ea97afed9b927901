//! The report as terminal text of a given width.

use super::tables;
use super::words::{self, time};
use crate::analysis::chain::Cause;
use crate::analysis::explanation::Explanation;
use crate::analysis::findings::{Finding, StackFrame};
use crate::model::sources::Sources;
use crate::report::prose::{self, ACCENT, NARROWEST, PLAIN, tail};
use crate::report::terminal::Align::{Left, Right};
use crate::report::terminal::{self, Align, FAINT, HEADING, WARNING, count};
use anstyle::Style;
use std::cmp::Reverse;
use std::io::{self, Write};

const LONGEST_BAR: usize = 40;
const SUMMARY_FINDINGS: usize = 3;
const ROWS: usize = 10;
const DETAIL_ROWS: usize = 5;
const STACK_FRAMES: usize = 4;

/// What `gprof run` prints: the breakdown, the costliest findings and the settings.
pub fn write_summary(
    out: &mut dyn Write,
    report: &Explanation,
    sources: &Sources,
    columns: usize,
) -> io::Result<()> {
    let mut text = Text::new(out, report, sources, columns);
    text.top()?;
    text.findings(SUMMARY_FINDINGS, false)?;
    text.suggestions(false)?;
    text.sentences(
        words::conditions(report).chain(words::outside(report)),
        PLAIN,
    )
}

pub fn write_text(
    out: &mut dyn Write,
    report: &Explanation,
    sources: &Sources,
    columns: usize,
) -> io::Result<()> {
    let mut text = Text::new(out, report, sources, columns);
    text.top()?;
    text.findings(usize::MAX, true)?;
    text.suggestions(true)?;
    text.sentences(words::about(report), PLAIN)?;
    for table in tables::all(report, DETAIL_ROWS)
        .into_iter()
        .chain(tables::phases(report))
    {
        text.table(&table.heading, &table.columns, table.rows)?;
    }
    text.owners()?;
    text.chain()?;
    text.processes()?;
    text.sentences(words::caveats(report), FAINT)
}

struct Text<'a> {
    out: &'a mut dyn Write,
    report: &'a Explanation,
    sources: &'a Sources,
    columns: usize,
}

impl<'a> Text<'a> {
    fn new(
        out: &'a mut dyn Write,
        report: &'a Explanation,
        sources: &'a Sources,
        columns: usize,
    ) -> Self {
        Self {
            out,
            report,
            sources,
            columns: columns.max(NARROWEST),
        }
    }

    fn top(&mut self) -> io::Result<()> {
        let report = self.report;
        let mut headline = words::headline(report);
        if report.build.is_some() {
            headline += &format!("   {}", words::processes(report));
        }
        self.wrapped("", &headline, HEADING)?;
        if let Some(split) = words::sync(report) {
            self.wrapped("", &split, PLAIN)?;
        }
        writeln!(self.out)?;
        self.wrapped("  ", &report.summary, PLAIN)?;
        let Some(longest) = report.breakdown.first().map(|one| one.wall_ms) else {
            return Ok(());
        };
        let rows: Vec<_> = (report.breakdown.iter())
            .map(|one| (one.category.to_string(), time(one.wall_ms), one.wall_ms))
            .collect();
        let names = rows.iter().map(|row| row.0.len()).max().unwrap_or(0);
        let times = rows.iter().map(|row| row.1.len()).max().unwrap_or(0);
        let room = self
            .columns
            .saturating_sub(names + times + 6)
            .min(LONGEST_BAR);
        writeln!(self.out)?;
        for (name, time, ms) in rows {
            write!(self.out, "  {name:names$}  {time:>times$}")?;
            match (ms as f64 / longest.max(1) as f64 * room as f64).round() as usize {
                0 => writeln!(self.out)?,
                length => writeln!(self.out, "  {ACCENT}{}{ACCENT:#}", "█".repeat(length))?,
            }
        }
        Ok(())
    }

    fn findings(&mut self, most: usize, with_stacks: bool) -> io::Result<()> {
        let all = &self.report.findings;
        let shown = &all[..all.len().min(most)];
        let Some(costs) = shown.iter().map(|one| time(one.cost_ms).len()).max() else {
            return writeln!(self.out, "\n  {}", words::nothing(self.report));
        };
        let ranks = shown.len().to_string().len();
        for (rank, finding) in (1..).zip(shown) {
            let lead = format!("  {rank:ranks$}. {:>costs$}  ", time(finding.cost_ms));
            let indent = " ".repeat(lead.len());
            writeln!(self.out)?;
            self.wrapped(&lead, &finding.title, HEADING)?;
            self.place(&indent, finding)?;
            if let Some(detail) = &finding.detail {
                self.wrapped(&indent, detail, PLAIN)?;
            }
            self.wrapped(&indent, &finding.advice, PLAIN)?;
            if let Some(saving) = words::saving(self.report, finding) {
                self.wrapped(&indent, &saving, PLAIN)?;
            }
            // Beside a declaration's line, a stack of Gradle's frames alone tells nothing.
            let with_stacks =
                with_stacks && (finding.frame.is_some() || finding.location.is_none());
            for (at, frame) in telling_frames(&finding.stack)
                .iter()
                .enumerate()
                .filter(|_| with_stacks)
            {
                let word = if at == 0 { "at" } else { " >" };
                let frame = tail(&frame.text, self.columns - indent.len() - 3);
                writeln!(self.out, "{indent}{FAINT}{word} {frame}{FAINT:#}")?;
            }
        }
        match all.len() - shown.len() {
            0 => Ok(()),
            more => writeln!(self.out, "\n  {WARNING}And {more} more.{WARNING:#}"),
        }
    }

    fn suggestions(&mut self, with_reasons: bool) -> io::Result<()> {
        let all = &self.report.suggestions;
        let Some(width) = all.iter().map(|one| time(one.saving_ms).len()).max() else {
            return Ok(());
        };
        writeln!(self.out, "\n  {HEADING}Settings{HEADING:#}")?;
        for one in all {
            let lead = format!("     saves {:>width$}  ", time(one.saving_ms));
            self.wrapped(&lead, &one.setting, ACCENT)?;
            for sentence in with_reasons
                .then_some(&*one.advice)
                .into_iter()
                .chain([one.caveat])
            {
                self.wrapped(&" ".repeat(lead.len()), sentence, PLAIN)?;
            }
        }
        Ok(())
    }

    fn place(&mut self, indent: &str, finding: &Finding) -> io::Result<()> {
        let Some(place) = words::place(finding) else {
            return Ok(());
        };
        let source =
            (finding.location.as_ref()).and_then(|at| self.sources.line(&at.path, at.line));
        prose::place(self.out, self.columns, indent, &place, source)
    }

    fn owners(&mut self) -> io::Result<()> {
        let (report, owners) = (self.report, &self.report.owners);
        if owners.is_empty() {
            return Ok(());
        }
        let (shown, rest) = owners.split_at(owners.len().min(ROWS));
        let row = |cpu_ms, wait_ms, kind: String, name: String| {
            let unless_zero = |ms| if ms == 0 { String::new() } else { time(ms) };
            vec![unless_zero(cpu_ms), unless_zero(wait_ms), kind, name]
        };
        let mut rows: Vec<_> = (shown.iter())
            .map(|one| {
                row(
                    one.cpu_ms,
                    one.wait_ms,
                    one.kind.to_string(),
                    one.name.clone(),
                )
            })
            .collect();
        if !rest.is_empty() {
            let (cpu_ms, wait_ms) = rest.iter().fold((0u64, 0u64), |(cpu, wait), one| {
                (
                    cpu.saturating_add(one.cpu_ms),
                    wait.saturating_add(one.wait_ms),
                )
            });
            let name = format!("{} more", count(rest.len() as u64));
            rows.push(row(cpu_ms, wait_ms, String::new(), name));
        }
        rows.push(row(
            report.cpu_ms,
            report.wait_ms,
            String::new(),
            "in all".into(),
        ));
        let columns = [
            ("CPU", Right),
            ("Waiting", Right),
            ("Kind", Left),
            ("Owner", Left),
        ];
        self.table("Whose time it was", &columns, rows)
    }

    fn chain(&mut self) -> io::Result<()> {
        let chain = &self.report.critical_chain;
        let total = chain
            .iter()
            .map(|link| link.wall_ms)
            .fold(0, u64::saturating_add);
        let mut longest: Vec<_> = chain.iter().enumerate().collect();
        longest.retain(|(_, link)| link.wall_ms > total / 100);
        longest.sort_by_key(|(_, link)| Reverse(link.wall_ms));
        longest.truncate(ROWS);
        longest.sort_by_key(|(at, _)| *at);
        if longest.is_empty() {
            return Ok(());
        }
        let rows = longest.iter().map(|(_, link)| {
            let cause = match link.waited_for {
                Some(Cause::Dependency) => "a dependency",
                Some(Cause::Worker) => "its turn",
                Some(Cause::Unknown) | None => "",
            };
            let start = time(link.start_ms.max(0).unsigned_abs());
            vec![start, time(link.wall_ms), cause.into(), link.task.clone()]
        });
        let mut heading = "The tasks that set the build's length".to_owned();
        if longest.len() < chain.len() {
            heading += &format!(" (the longest of {})", count(chain.len() as u64));
        }
        let columns = [
            ("Start", Right),
            ("Time", Right),
            ("Waited for", Left),
            ("Task", Left),
        ];
        self.table(&heading, &columns, rows.collect())
    }

    fn processes(&mut self) -> io::Result<()> {
        let mut processes: Vec<_> = self.report.processes.iter().collect();
        if processes.len() < 2 {
            return Ok(());
        }
        let mut heading = "Processes".to_owned();
        if processes.len() > ROWS {
            heading += &format!(" (the busiest of {})", processes.len());
        }
        processes.sort_by_key(|one| Reverse(one.cpu_ms));
        let rows = processes.iter().take(ROWS).map(|one| {
            let pid = one.pid.map(|pid| pid.to_string()).unwrap_or_default();
            vec![
                time(one.cpu_ms),
                pid,
                one.role.to_string(),
                one.name.clone().unwrap_or_default(),
            ]
        });
        let columns = [
            ("CPU", Right),
            ("PID", Right),
            ("Role", Left),
            ("Name", Left),
        ];
        self.table(&heading, &columns, rows.collect())
    }

    /// The last column is cut to fit.
    fn table(
        &mut self,
        heading: &str,
        columns: &[(&str, Align)],
        mut rows: Vec<Vec<String>>,
    ) -> io::Result<()> {
        let last = columns.len() - 1;
        let width = |at: usize| {
            rows.iter()
                .map(|row| row[at].len())
                .fold(columns[at].0.len(), usize::max)
        };
        let room = self
            .columns
            .saturating_sub((0..last).map(|at| width(at) + 2).sum());
        rows.iter_mut()
            .for_each(|row| row[last] = tail(&row[last], room));
        writeln!(self.out)?;
        self.wrapped("", heading, HEADING)?;
        terminal::table(self.out, columns, &rows)
    }

    fn sentences(
        &mut self,
        sentences: impl Iterator<Item = String>,
        style: Style,
    ) -> io::Result<()> {
        for (at, sentence) in sentences.enumerate() {
            if at == 0 {
                writeln!(self.out)?;
            }
            self.wrapped("", &sentence, style)?;
        }
        Ok(())
    }

    fn wrapped(&mut self, lead: &str, text: &str, style: Style) -> io::Result<()> {
        prose::wrapped(self.out, self.columns, lead, text, style)
    }
}

/// The script's or plugin's frame, the calls that follow it, and the innermost, without Groovy's glue.
pub(crate) fn telling_frames(stack: &[StackFrame]) -> Vec<&StackFrame> {
    let mut frames: Vec<_> = stack.iter().filter(|frame| !frame.is_glue).collect();
    let blamed = frames.iter().position(|frame| frame.origin.is_users());
    frames.truncate(blamed.map_or(STACK_FRAMES, |at| at + 1));
    if frames.len() > STACK_FRAMES {
        frames.drain(1..=frames.len() - STACK_FRAMES);
    }
    frames.reverse();
    frames
}
