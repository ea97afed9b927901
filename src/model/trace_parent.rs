//! W3C Trace Context's `traceparent`: the span of the CI job that a build ran in.

use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct TraceParent {
    pub trace: [u8; 16],
    pub span: [u8; 8],
    flags: [u8; 1],
}

impl TraceParent {
    pub const VARIABLE: &str = "TRACEPARENT";
}

impl FromStr for TraceParent {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        fn bytes<const N: usize>(part: Option<&str>) -> Option<[u8; N]> {
            let part = part.filter(|part| !part.contains(char::is_uppercase))?;
            hex::decode(part).ok()?.try_into().ok()
        }
        let mut parts = text.trim().split('-');
        let mut read = || {
            let [version] = bytes(parts.next()).filter(|version| *version != [0xff])?;
            let parent = Self {
                trace: bytes(parts.next()).filter(|id| *id != [0; 16])?,
                span: bytes(parts.next()).filter(|id| *id != [0; 8])?,
                flags: bytes(parts.next())?,
            };
            // Only later versions may have more fields.
            (version > 0 || parts.next().is_none()).then_some(parent)
        };
        read().ok_or("expected 00-TRACE-SPAN-FLAGS, with 32, 16 and 2 hexadecimal digits")
    }
}

impl fmt::Display for TraceParent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [trace, span, flags] = [&self.trace[..], &self.span, &self.flags].map(hex::encode);
        write!(f, "00-{trace}-{span}-{flags}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    #[test]
    fn only_what_the_standard_allows_is_a_parent() {
        let (trace, span) = ("ab".repeat(16), "12".repeat(8));
        let good = format!("00-{trace}-{span}-01");
        let later = format!("01-{trace}-{span}-01-more");
        assert_eq!(later.parse::<TraceParent>().unwrap().to_string(), good);
        for bad in [
            good.to_uppercase(),
            good.replace("ab", "00"),
            good.replace("12", "00"),
            good.replace("00-", "ff-"),
            format!("{good}-more"),
            format!("00-{trace}-{span}"),
        ] {
            assert!(bad.parse::<TraceParent>().is_err(), "{bad}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn what_is_read_is_written_back(text in "00-[0-9a-f]{31,32}-[0-9a-f]{16}é?-0[01]") {
            if let Ok(parent) = text.parse::<TraceParent>() {
                prop_assert_eq!(parent.to_string(), text);
            }
        }
    }
}
