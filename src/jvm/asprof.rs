//! asprof's command line, turned into the options of the library that it drives.

use crate::platform::{SAFE_CPU_EVENT, SIGNALS_KILL_FILE_WATCHER};
use anyhow::{Context, Result, bail, ensure};

const DEFAULT_INTERVAL: &str = "10ms";

/// Short flags, and those whose option has another name.
const RENAMED: [(&str, &str); 6] = [
    ("-e", "event"),
    ("-i", "interval"),
    ("-j", "jstackdepth"),
    ("-F", "features"),
    ("-t", "threads"),
    ("--all-user", "alluser"),
];
const WITH_VALUE: &str = "event interval jstackdepth features alloc nativemem nativelock lock wall \
    trace chunksize chunktime cstack signal clock begin end target-cpu proc memlimit jfrsync filter";
const SWITCHES: &str = "threads alluser all live nobatch nofree nostop record-cpu sched tlab ttsp";
/// gprof decides when to record, where to, and how frames are spelled.
const IGNORED_WITH_VALUE: &str = "-d -f -o -I -X -L --include --exclude --log --title --width \
    --height --minwidth --timeout --loop --jfropts --libpath";
const IGNORED_SWITCHES: &str = "-s -n -g -a -l --simple --norm --sig --ann --lib --reverse \
    --inverted --samples --total --fdtransfer start collect";
/// Events that select a profiler of their own beside the sampling one.
const SIDE_EVENTS: &str = "alloc lock nativemem nativelock";

fn listed(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Parameters {
    options: Vec<(String, Option<String>)>,
    /// What was changed or ignored, and why.
    pub notes: Vec<String>,
}

impl Parameters {
    pub fn parse(words: &[String]) -> Result<Self> {
        Self::parse_words(words, SAFE_CPU_EVENT).context("async_profiler_parameters")
    }

    fn parse_words(words: &[String], cpu_event: &str) -> Result<Self> {
        let mut parameters = Self::default();
        // The predecessor passed each entry through a shell, so `"-e alloc"` was one of them.
        let mut words = words.iter().flat_map(|word| match word.starts_with('-') {
            true => word.splitn(2, [' ', '=']).map(str::trim).collect(),
            false => vec![word.as_str()],
        });
        while let Some(flag) = words.next() {
            let renamed = RENAMED
                .iter()
                .find(|(short, _)| *short == flag)
                .map(|(_, name)| *name);
            let name = renamed.or(flag.strip_prefix("--")).unwrap_or_default();
            let mut value = || {
                words
                    .next()
                    .with_context(|| format!("{flag} needs a value"))
            };
            if name == "event" {
                parameters.add_events(value()?, cpu_event)?;
            } else if listed(WITH_VALUE, name) {
                parameters.add(name, value()?)?;
            } else if listed(SWITCHES, name) {
                parameters.options.push((name.into(), None));
            } else if flag == "-b" {
                value()?;
                parameters.note("-b is ignored: async-profiler no longer has a frame buffer");
            } else if listed(IGNORED_WITH_VALUE, flag) || listed(IGNORED_SWITCHES, flag) {
                if listed(IGNORED_WITH_VALUE, flag) {
                    value()?;
                }
                parameters.note(format!(
                    "{flag} is ignored: gprof records whole builds as JFR; see `gprof convert`"
                ));
            } else {
                bail!("asprof has no option `{flag}`");
            }
        }
        parameters.fill_defaults(cpu_event);
        Ok(parameters)
    }

    fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    fn add(&mut self, name: &str, value: &str) -> Result<()> {
        let value = match name {
            "features" => value.replace(',', "+"),
            "filter" => value.replace(',', ";"),
            _ => value.to_owned(),
        };
        // A comma would start another option.
        ensure!(
            !value.is_empty() && !value.contains(','),
            "`{value}` is no value for --{name}"
        );
        if name == "jfrsync" {
            self.note("--jfrsync has been seen to crash a daemon; backend = \"jfr\" records the same events safely");
        }
        self.options.push((name.into(), Some(value)));
        Ok(())
    }

    fn add_events(&mut self, events: &str, cpu_event: &str) -> Result<()> {
        // A hardware counter's own commas, as in cpu/umask=0x1,event=0xd3/.
        let events = if events.ends_with('/') {
            events.replace(',', ":")
        } else {
            events.into()
        };
        for event in events.split(',').map(str::trim) {
            match event {
                "mem" => {
                    self.note("-e mem is now called -e alloc");
                    self.add("event", "alloc")?;
                }
                "cpu" => self.add("event", cpu_event)?,
                "alluser" => self.options.push((event.into(), None)),
                "wall" if events.contains(',') => self.add("wall", "0")?,
                _ => self.add("event", event)?,
            }
            if event == "cpu" && cpu_event != "cpu" {
                self.note(format!(
                    "-e cpu is recorded as -e {cpu_event}, which is safe for file watchers"
                ));
            }
        }
        Ok(())
    }

    fn fill_defaults(&mut self, cpu_event: &str) {
        let selectors = "event alloc lock wall nativemem nativelock trace";
        let chose_any = self.options.iter().any(|(name, _)| listed(selectors, name));
        if !chose_any || self.has("all") && self.sampling_event().is_none() {
            self.options
                .insert(0, ("event".into(), Some(cpu_event.into())));
        }
        // On macOS one engine serves both `cpu` and `wall`, and it can't do both at once.
        if self.has("wall") || self.has("all") {
            let cpu = ("event".into(), Some("cpu".into()));
            let events = self.options.iter_mut().filter(|option| **option == cpu);
            events.for_each(|(_, event)| *event = Some("itimer".into()));
        }
        if self.samples_cpu() && !self.has("interval") {
            self.options
                .push(("interval".into(), Some(DEFAULT_INTERVAL.into())));
        }
        if self.uses_perf_events() && !self.has("alluser") {
            self.note("--all-user is added: perf events in the kernel can kill file watchers");
            self.options.push(("alluser".into(), None));
        }
        if !self.has("threads") {
            self.options.push(("threads".into(), None));
        }
    }

    fn has(&self, name: &str) -> bool {
        self.options.iter().any(|(other, _)| other == name)
    }

    pub fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        let named = self.options.iter().filter(move |(other, _)| other == name);
        named.filter_map(|(_, value)| value.as_deref())
    }

    /// Whether this kind, `alloc` or `lock`, is asked for in either spelling.
    pub fn records(&self, kind: &str) -> bool {
        self.has(kind) || self.has("all") || self.values("event").any(|event| event == kind)
    }

    pub fn sampling_event(&self) -> Option<&str> {
        self.values("event")
            .find(|event| !listed(SIDE_EVENTS, event))
    }

    pub fn samples_cpu(&self) -> bool {
        matches!(
            self.sampling_event(),
            Some("cpu" | "ctimer" | "itimer" | "cpu-clock")
        )
    }

    fn uses_perf_events(&self) -> bool {
        let is_java_method = |event: &str| event.contains('.') && !event.contains(':');
        let other = |event: &str| listed("cpu ctimer itimer wall", event) || is_java_method(event);
        self.sampling_event().is_some_and(|event| !other(event))
    }

    /// Whether signals would reach threads that are blocked in a system call, where that does harm.
    pub fn interrupts_system_calls(&self) -> bool {
        let fires_in_kernel = |event: &str| event.contains(':') || event == "context-switches";
        SIGNALS_KILL_FILE_WATCHER
            && (self.records("wall") || self.sampling_event().is_some_and(fires_in_kernel))
    }

    /// For a library from before 3.0, which has no `ctimer`.
    pub fn with_itimer(&self) -> Option<Self> {
        let mut older = self.clone();
        let ctimer = older
            .options
            .iter_mut()
            .find(|(_, v)| v.as_deref() == Some("ctimer"))?;
        ctimer.1 = Some("itimer".into());
        Some(older)
    }

    pub(super) fn agent_options(&self) -> String {
        let spelled = |(name, value): &(String, Option<String>)| match value {
            Some(value) => format!("{name}={value}"),
            None => name.clone(),
        };
        self.options
            .iter()
            .map(spelled)
            .collect::<Vec<_>>()
            .join(",")
    }

    /// What asprof would be given for the same recording.
    pub fn command_line(&self) -> String {
        let mut words = Vec::new();
        for (name, value) in &self.options {
            let short = RENAMED.iter().find(|(_, long)| long == name);
            words.push(short.map_or(format!("--{name}"), |(short, _)| (*short).into()));
            words.extend(value.clone());
        }
        words.join(" ")
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Parameters> {
        Parameters::parse(&shlex::split(line).unwrap())
    }

    #[test]
    fn words_become_safe_options() {
        for (line, options, notes) in [
            ("", "event=ctimer,interval=10ms,threads", 0),
            ("-e cpu -i 1ms -t", "event=ctimer,interval=1ms,threads", 1),
            ("'-e mem' -b 5000000", "event=alloc,threads", 2),
            ("--alloc=2m", "alloc=2m,threads", 0),
            (
                "-e cpu,lock -f x.html",
                "event=ctimer,event=lock,interval=10ms,threads",
                2,
            ),
            ("-e cache-misses", "event=cache-misses,alluser,threads", 1),
            ("--all", "event=ctimer,all,interval=10ms,threads", 0),
        ] {
            let parameters = parse(line).unwrap();
            assert_eq!(
                (&*parameters.agent_options(), parameters.notes.len()),
                (options, notes)
            );
        }
        assert_eq!(parse("").unwrap().command_line(), "-e ctimer -i 10ms -t");
    }

    #[test]
    fn macos_samples_each_running_thread_unless_wall_needs_that_engine() {
        for (line, options) in [
            ("", "event=cpu,interval=10ms,threads"),
            ("-e cpu -i 1ms", "event=cpu,interval=1ms,threads"),
            ("-e cpu,wall", "event=itimer,wall=0,interval=10ms,threads"),
        ] {
            let parameters = Parameters::parse_words(&shlex::split(line).unwrap(), "cpu").unwrap();
            assert_eq!(
                (&*parameters.agent_options(), parameters.notes.len()),
                (options, 0)
            );
        }
    }

    #[test]
    fn every_spelling_of_wall_is_recognised() {
        for line in [
            "-e wall",
            "--event wall",
            "--wall 5ms",
            "-e cpu,wall",
            "--all",
            "-e a:b",
        ] {
            assert!(parse(line).unwrap().interrupts_system_calls(), "{line}");
        }
        assert!(!parse("-e cpu,alloc").unwrap().interrupts_system_calls());
    }

    #[test]
    fn no_value_smuggles_an_option_in() {
        for line in [
            "-i 1ms,wall",
            "--lock 1,file=/x",
            "--wal 1",
            "-e",
            "event=wall",
        ] {
            assert!(parse(line).is_err(), "{line}");
        }
        let as_event = parse("-e itimer,wall=1").unwrap();
        assert_eq!(
            as_event.agent_options(),
            "event=itimer,event=wall=1,interval=10ms,threads"
        );
    }
}
