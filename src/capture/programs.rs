//! The programs that a build starts, other than the JVMs that are recorded: what the system says
//! that each of them used.

use super::now_ms;
use crate::jvm::jcmd;
use crate::model::timeline::Program;
use crate::platform::process::OsProcess;
use foldhash::{HashMap, HashMapExt, HashSet};
use std::collections::BTreeSet;
use std::path::Path;

const MOST: usize = 5_000;
/// A JVM starts a program through this one, or through a copy of itself.
const LAUNCHER: &str = "jspawnhelper";
/// A script may go on to become another program for this long.
const NAMING_MS: i64 = 200;

#[derive(Default)]
pub struct Programs {
    /// The processes that need no look, or no further one.
    seen: HashSet<u32>,
    /// Each with the processes that it has started, itself first.
    running: Vec<(Program, Vec<OsProcess>)>,
    ended: Vec<Program>,
}

impl Programs {
    pub fn after(earlier: &HashSet<u32>) -> Self {
        let seen = earlier.clone();
        Self {
            seen,
            ..Self::default()
        }
    }

    /// `ids` are all that run now. `jvms` are the daemon and the JVMs that are recorded.
    pub fn poll(&mut self, ids: &HashSet<u32>, jvms: &[u32]) {
        self.seen.retain(|pid| ids.contains(pid));
        self.running
            .retain(|(program, _)| !jvms.contains(&program.pid));
        // A parent has the lower id, but for the moment when ids start again.
        let new = BTreeSet::from_iter(ids.iter().copied().filter(|&pid| self.seen.insert(pid)));
        let mut owners = HashMap::new();
        for (at, (_, members)) in self.running.iter().enumerate() {
            owners.extend(members.iter().map(|member| (member.pid, at)));
        }
        let now = now_ms();
        for process in new.into_iter().filter_map(OsProcess::find) {
            let Some(parent) = process.parent_id().filter(|_| !jvms.contains(&process.pid)) else {
                continue;
            };
            if let Some(&at) = owners.get(&parent) {
                self.running[at].1.push(process);
                owners.insert(process.pid, at);
            } else if jvms.contains(&parent) && self.running.len() + self.ended.len() < MOST {
                let program = Program {
                    pid: process.pid,
                    start_ms: now,
                    ..Program::default()
                };
                owners.insert(process.pid, self.running.len());
                self.running.push((program, vec![process]));
            }
        }
        let ended = self
            .running
            .extract_if(.., |(program, members)| !measure(program, members, now));
        self.ended.extend(ended.map(|(program, _)| program));
    }

    /// Each process that runs now, with its program's name.
    pub fn running(&self) -> impl Iterator<Item = (OsProcess, &str)> {
        let named = self
            .running
            .iter()
            .filter(|(program, _)| program.name != LAUNCHER && program.end_ms > program.start_ms);
        named.flat_map(|(program, members)| members.iter().map(|member| (*member, &*program.name)))
    }

    pub fn finish(self) -> Vec<Program> {
        let all = self
            .ended
            .into_iter()
            .chain(self.running.into_iter().map(|(program, _)| program));
        // Seen once, a process may still be the copy of the JVM that starts it.
        all.filter(|one| one.end_ms > one.start_ms && !["", LAUNCHER].contains(&&*one.name))
            .collect()
    }
}

/// Returns whether any of its processes still runs.
fn measure(program: &mut Program, members: &mut Vec<OsProcess>, now: i64) -> bool {
    let (mut cpu_ms, mut resident_bytes) = (0, None);
    members.retain(|member| {
        let Some(usage) = member.usage() else {
            return false;
        };
        cpu_ms += usage.cpu.as_millis() as u64;
        resident_bytes = usage
            .resident_bytes
            .map(|bytes| bytes + resident_bytes.unwrap_or(0));
        true
    });
    let Some(first) = members.first() else {
        return false;
    };
    if first.pid == program.pid && now - program.start_ms <= NAMING_MS {
        let words = first.command_line();
        // Only its name is kept, since arguments can hold secrets.
        if let Some(name) = words.first().and_then(|word| Path::new(word).file_name()) {
            let is_gprofs = words.iter().any(|word| word == jcmd::MARK);
            // A program may overwrite its arguments with a title, as `npm run build`.
            let name = name.to_string_lossy();
            program.name = name
                .split(' ')
                .next()
                .filter(|_| !is_gprofs)
                .unwrap_or_default()
                .into();
        }
    }
    program.end_ms = now;
    program.cpu_ms = program.cpu_ms.max(cpu_ms);
    program.peak_rss_bytes = program.peak_rss_bytes.max(resident_bytes);
    true
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    #[test]
    fn a_program_has_the_time_of_the_children_that_it_has_waited_for() {
        let script = "sh -c 'i=0; while [ $i -lt 200000 ]; do i=$((i+1)); done'; echo; read _";
        let mut child = Command::new("sh");
        child
            .args(["-c", script])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = child.spawn().unwrap();
        BufReader::new(child.stdout.take().unwrap())
            .read_line(&mut String::new())
            .unwrap();
        let own = OsProcess::find(child.id()).unwrap().cpu_time().unwrap();
        let (mut programs, ids) = (Programs::default(), HashSet::from_iter([child.id()]));
        for _ in 0..2 {
            programs.poll(&ids, &[std::process::id()]);
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        child.wait().unwrap();
        let [program] = &programs.finish()[..] else {
            panic!("one program ran")
        };
        assert_eq!(program.name, "sh");
        assert!(u128::from(program.cpu_ms) > own.as_millis() && program.peak_rss_bytes > Some(0));
    }
}
