//! Milliseconds per frame, in the columns of slickr's `profile.py`.

use crate::android::frames::frame::{LegacyRow, Row, ms};
use crate::android::frames::summary::Summary;
use anyhow::{Result, bail};
use std::io::Write;

pub fn write(out: &mut dyn Write, summary: &Summary) -> Result<()> {
    let windows = || summary.windows.iter().map(|window| window.source);
    let rows = || windows().flat_map(|window| &window.rows);
    let legacy = || {
        windows()
            .filter(|window| window.rows.is_empty())
            .flat_map(|window| &window.legacy)
    };
    let Some(first) = legacy().next() else {
        return framestats(out, rows().any(|row| row.legacy.is_some()), rows());
    };
    if rows().next().is_some()
        || legacy().any(|row| row.prepare.is_some() != first.prepare.is_some())
    {
        bail!(
            "these windows have different columns, which one table can't hold; choose one with --window"
        );
    }
    let prepare = if first.prepare.is_some() {
        "prepare\t"
    } else {
        ""
    };
    writeln!(out, "draw\t{prepare}process\texecute")?;
    for row in legacy() {
        let prepare = row
            .prepare
            .map(|ns| format!("{:.2}\t", ms(ns)))
            .unwrap_or_default();
        writeln!(
            out,
            "{:.2}\t{prepare}{:.2}\t{:.2}",
            ms(row.draw),
            ms(row.process),
            ms(row.execute)
        )?;
    }
    Ok(())
}

fn framestats<'a>(
    out: &mut dyn Write,
    combined: bool,
    rows: impl Iterator<Item = &'a Row>,
) -> Result<()> {
    let last = if combined { "process\texecute" } else { "gpu" };
    writeln!(
        out,
        "start\tinput\tanimations\ttraversals\tdraw\tsync\t{last}"
    )?;
    for row in rows {
        let points = [
            row.intended_vsync,
            row.input,
            row.animation,
            row.layout,
            row.draw,
            row.sync,
        ];
        for pair in points.windows(2) {
            write!(out, "{}\t", ms(pair[1] - pair[0]))?;
        }
        let sync = row.issue - row.sync;
        if !combined {
            writeln!(out, "{}\t{}", ms(sync), ms(row.completed - row.issue))?;
            continue;
        }
        // A frame that an earlier dump's legacy table held gets the same spans from its own row.
        let (sync, process, execute) = match row.legacy {
            Some(LegacyRow {
                prepare,
                process,
                execute,
                ..
            }) => (prepare.unwrap_or(sync), process, execute),
            None => (sync, row.swap - row.issue, row.completed - row.swap),
        };
        writeln!(out, "{}\t{}\t{}", ms(sync), ms(process), ms(execute))?;
    }
    Ok(())
}
