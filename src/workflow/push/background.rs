//! The push that follows each build, and what `gprof status` says of it.

use super::delivery::builds;
use super::{Mode, Order, Server};
use crate::capture::status::Status;
use crate::config::push::{Settings, file};
use crate::platform::signals;
use crate::store::Folder;
use anyhow::{Result, ensure};
use std::path::Path;

/// `gprof hook push`: nobody watches it, so all goes to the hooks' log.
pub fn push(path: &Path, number: u32) -> Result<()> {
    signals::detach_from_terminal();
    let folder = Folder::new(path);
    let order = Order {
        builds: Some(Vec::from_iter(folder.build(number, &mut Vec::new())?)),
        folder,
        // A build that was just recorded has its sources with it.
        project_root: path,
        again: false,
    };
    // At once, so that the build reaches each outbox while another server is slow.
    let servers = servers()?;
    std::thread::scope(|scope| {
        for server in &servers {
            scope.spawn(|| {
                let delivery = super::push(&order, server, Mode::Background);
                tracing::info!("{}", delivery.sentences(false).join(" "));
                (delivery.errors.iter())
                    .for_each(|error| tracing::warn!("{}: {error}", delivery.url));
            });
        }
    });
    Ok(())
}

/// Says where builds go unasked, and why any have not arrived.
pub fn add_to(status: &mut Status) {
    let in_background = || -> Result<_> {
        match Settings::load()?.after_build()? {
            true => servers(),
            false => Ok(Vec::new()),
        }
    };
    let servers = match in_background() {
        Ok(servers) => servers,
        // A file that is no TOML is a problem already.
        Err(error) if status.problems.contains(&format!("{error:#}")) => return,
        Err(error) => {
            return status
                .problems
                .push(format!("builds are not pushed: {error:#}"));
        }
    };
    for Server { url, .. } in &servers {
        status.notes.push(format!("each build is pushed to {url}"));
        let Some(outbox) = (status.output.as_ref()).map(|path| Folder::new(path).outbox(url))
        else {
            continue;
        };
        if let Some(setback) = outbox.setback() {
            let waiting = outbox.waiting().len();
            (status.problems).push(format!("{url} has {waiting} waiting: {}", setback.message));
        }
        let refused = Vec::from_iter(outbox.refused().iter().map(|parcel| parcel.number));
        if !refused.is_empty() {
            (status.problems).push(format!(
                "{url} refused {}; `gprof push --all` tries again",
                builds(&refused)
            ));
        }
    }
}

fn servers() -> Result<Vec<Server>> {
    let targets = Settings::load()?.targets(None, None)?;
    ensure!(
        !targets.is_empty(),
        "no server is set; add one to [push] in {}",
        file()
    );
    Server::all(&targets, &mut Vec::new())
}
