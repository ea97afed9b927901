//! The threads in what a JVM answers to `threaddump`.

/// A deeper stack loses its root.
const MOST_FRAMES: usize = 1024;

#[derive(Debug, Default, PartialEq)]
pub struct DumpedThread<'a> {
    pub name: &'a str,
    pub java_id: u64,
    pub os_id: u32,
    /// As `Thread.State` spells it.
    pub state: &'a str,
    /// Innermost first.
    pub frames: Vec<DumpedFrame<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DumpedFrame<'a> {
    pub class: &'a str,
    pub method: &'a str,
    /// `None` for a native method.
    pub file: Option<&'a str>,
    pub line: Option<u32>,
}

/// The Java threads. The JVM's own have no number.
pub fn threads(dump: &str) -> Vec<DumpedThread<'_>> {
    let (mut all, mut is_in_thread) = (Vec::new(), false);
    for line in dump.lines() {
        if line.starts_with('"') {
            let found = header(line);
            is_in_thread = found.is_some();
            all.extend(found);
        } else if let Some(thread) = all.last_mut().filter(|_| is_in_thread) {
            if let Some(state) = line.trim_start().strip_prefix("java.lang.Thread.State: ") {
                thread.state = state.split(' ').next().unwrap_or(state);
            } else if thread.frames.len() < MOST_FRAMES {
                thread.frames.extend(frame(line));
            }
        }
    }
    all
}

fn header(line: &str) -> Option<DumpedThread<'_>> {
    let (name, rest) = line[1..].rsplit_once("\" #")?;
    let os_id = rest.split(' ').find_map(|word| word.strip_prefix("nid="))?;
    Some(DumpedThread {
        name,
        java_id: rest.split(' ').next()?.parse().ok()?,
        os_id: match os_id.strip_prefix("0x") {
            Some(digits) => u32::from_str_radix(digits, 16).ok()?,
            None => os_id.parse().ok()?,
        },
        ..DumpedThread::default()
    })
}

/// A Kotlin test's name can hold spaces and brackets, and a place can begin with a module.
fn frame(line: &str) -> Option<DumpedFrame<'_>> {
    let (call, place) = line
        .strip_prefix("\tat ")?
        .strip_suffix(')')?
        .rsplit_once('(')?;
    let (class, method) = call.rsplit_once('.')?;
    let place = place.rsplit('/').next()?;
    let (file, line) = place.split_once(':').unwrap_or((place, ""));
    Some(DumpedFrame {
        class,
        method,
        file: Some(file).filter(|file| *file != "Native Method"),
        line: line.parse().ok(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    const DUMP: &str = "\"a \" #b\" #7 [9] prio=5 tid=0x1 nid=0x1f waiting on condition\n   java.lang.Thread.State: TIMED_WAITING (sleeping)\n\
        \tat java.lang.Thread.sleep(java.base@21.0.1/Native Method)\n\t- locked <0x1> (a A)\n\tat a.BTest.it waits (twice)(BTest.kt:12)\n\n\
        \"VM Thread\" os_prio=0 nid=33 runnable\n\tat c.D.e(D.java:1)\n";

    #[test]
    fn names_may_hold_anything() {
        let frame = |class, method, file, line| DumpedFrame {
            class,
            method,
            file,
            line,
        };
        let expected = DumpedThread {
            name: "a \" #b",
            java_id: 7,
            os_id: 31,
            state: "TIMED_WAITING",
            frames: vec![
                frame("java.lang.Thread", "sleep", None, None),
                frame("a.BTest", "it waits (twice)", Some("BTest.kt"), Some(12)),
            ],
        };
        assert_eq!(threads(DUMP), [expected]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_damaged_dump_has_no_more_threads_than_headers(at in 0..DUMP.len(), junk in "[\"é#(\n ]{0,3}") {
            let dump = format!("{}{junk}{}", &DUMP[..at], &DUMP[at + 1..]);
            prop_assert!(threads(&dump).len() <= dump.matches("nid=").count());
        }
    }
}
